#include <fmt/core.h>

#include <whilst/user_row.hpp>

#include "engine/text/decimals.hpp"
#include "engine/text/json.hpp"
#include "engine/text/wording.hpp"

namespace whilst {

std::size_t ColumnRef::position_in(const Schema& schema,
                                   std::span<const std::string> withheld) const {
  if (!name_) {
    if (position_ < schema.size()) return position_;
    throw RunError(fmt::format("there is no column at position {} of a row with {}", position_,
                               count_of(schema.size(), "column")));
  }
  const auto is_meant = [&](const std::string& name) { return same_name(name, *name_); };
  auto found = std::ranges::find(schema, *name_, &Field::name);
  if (found == schema.end()) found = std::ranges::find_if(schema, is_meant, &Field::name);
  if (found != schema.end()) return static_cast<std::size_t>(found - schema.begin());
  if (std::ranges::any_of(withheld, is_meant))
    throw RunError(fmt::format("column {} is not in REQUIRED; add it there", quote(*name_)));
  std::vector<std::string> names;
  for (const Field& field : schema) names.push_back(field.name);
  throw RunError(fmt::format("no column {}{}", quote(*name_), suggest(*name_, names, "there is")));
}

Value detail::widened(const Value& value, Type type, std::string_view column) {
  const Type own = value.type();
  if (value.is_null() && (own == Type::null || own == Type::integer)) return Value::null_of(type);
  if (own == Type::integer && type == Type::real) return static_cast<double>(value.integer());
  if (own == Type::integer && is_decimal(type)) return Decimal(value.integer());
  if (is_decimal(own) && type == Type::real)
    return value.is_null() ? Value::null_of(type) : Value(value.decimal().to_double());
  throw RunError(fmt::format("column {} has a value of type {}, where {} is needed", quote(column),
                             type_name(own), is_decimal(type) ? "DECIMAL" : type_name(type)));
}

void RowWriter::set_value(ColumnRef column, const Value& value) {
  const std::size_t at = column.position_in(schema());
  const auto& [name, type] = schema()[at];
  if (std::ranges::count(shape_->withheld, name) > 0)
    throw RunError(fmt::format("column {} is READONLY, and passes through by itself", quote(name)));
  Value& slot = values_[at];
  slot = value.is_null() || detail::holds(type, value.type()) ? value
                                                              : detail::widened(value, type, name);
  if (slot.is_null()) return;
  if (type == Type::string && !is_utf8(slot.string()))
    throw RunError(fmt::format("column {} is given text that is not UTF-8", quote(name)));
  if (!is_decimal(type)) return;
  const std::optional<Decimal> fitted = fit_decimal(slot.decimal(), type);
  if (!fitted)
    throw RunError(fmt::format("column {} is given {}, which is out of the range of {}",
                               quote(name), slot.to_sql(), type_name(type)));
  const auto bytes = decimal_bytes(fitted->units());
  slot = Value(type, std::string_view(bytes.data(), bytes.size()));
}

}  // namespace whilst
