#include <fmt/core.h>

#include <map>
#include <whilst/types.hpp>

#include "engine/text/decimals.hpp"
#include "engine/text/times.hpp"
#include "engine/text/wording.hpp"

namespace whilst {
namespace {

std::string string_literal(std::string_view text) {
  std::string literal = "'";
  for (const char c : text) literal.append(c == '\'' ? 2 : 1, c);
  return literal + "'";
}

std::map<Type, std::string> decimal_names() {
  std::map<Type, std::string> names;
  for (int precision = 1; precision <= Decimal::kMaxDigits; ++precision) {
    for (int scale = 0; scale <= precision; ++scale)
      names[decimal_type(precision, scale)] = fmt::format("DECIMAL({}, {})", precision, scale);
  }
  return names;
}

}  // namespace

Value::Value(Decimal value) : type_(decimal_type(value.digits(), value.scale())), is_null_(false) {
  const auto bytes = decimal_bytes(value.units());
  text_.assign(bytes.data(), bytes.size());
}

Decimal Value::decimal() const { return decimal_from_bytes(text_, type_); }

std::string_view type_name(Type type) {
  if (is_decimal(type)) {
    static const std::map<Type, std::string> names = decimal_names();
    return names.at(type);
  }
  switch (type) {
    case Type::null: break;
    case Type::boolean: return "BOOL";
    case Type::integer: return "INT";
    case Type::real: return "DOUBLE";
    case Type::string: return "STRING";
    case Type::timestamp: return "TIMESTAMP";
    case Type::duration: return "DURATION";
    case Type::json: return "JSON";
    case Type::uuid: return "UUID";
    case Type::date: return "DATE";
  }
  return "NULL";
}

std::string Value::to_sql() const {
  if (!is_null_ && is_decimal(type_)) return decimal().to_string();
  switch (is_null_ ? Type::null : type_) {
    case Type::null: break;
    case Type::boolean: return boolean() ? "true" : "false";
    case Type::integer: return std::to_string(word_);
    case Type::real: return written(write_real, real());
    case Type::string:
    case Type::json:
    case Type::uuid: return string_literal(text_);
    case Type::timestamp: return fmt::format("TIMESTAMP '{}'", written(write_timestamp, word_));
    case Type::date: return fmt::format("DATE '{}'", written(write_date, word_));
    case Type::duration: return format_duration(word_);
  }
  return "NULL";
}

std::string Reject::message() const {
  if (input.empty()) return reason;
  const std::string name = fmt::format("input {}", quote(input));
  if (line == 0 && !source.ends_with('@')) return fmt::format("{}: {}", name, reason);
  if (source.empty()) return fmt::format("{}, line {}: {}", name, line, reason);
  return fmt::format("{}: {}: {}", place_in(source, line), name, reason);
}

}  // namespace whilst
