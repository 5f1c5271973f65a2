#include "operators/builder/expansion.hpp"

#include <fmt/core.h>

#include "engine/text/json.hpp"
#include "operators/rows/row_scope.hpp"

namespace whilst::detail {

namespace {

template <bool kKeepsRow>
std::size_t explode_row(std::span<const Column> arguments, std::size_t row,
                        std::span<ColumnBuilder> added) {
  std::size_t count = 0;
  for (JsonItems items(arguments[0].is_null(row) ? "" : arguments[0].string(row)); items.next();
       ++count) {
    added[0].add_string(items.key().empty() ? std::to_string(count) : json_unquoted(items.key()));
    items.value() == "null" ? added[1].add_null() : added[1].add_string(items.value());
  }
  if (count > 0 || !kKeepsRow) return count;
  for (ColumnBuilder& column : added) column.add_null();
  return 1;
}

template <bool kKeepsRow>
std::shared_ptr<const Expansion> explosion() {
  static const auto shared = std::make_shared<const Expansion>(
      Expansion{kKeepsRow ? "outer explode" : "explode",
                "",
                {{"name", Type::string}, {"item", Type::json}},
                [](StateHook& /*hook*/) { return explode_row<kKeepsRow>; }});
  return shared;
}

}  // namespace

UntypedStream expanded(const UntypedStream& stream,
                       const std::shared_ptr<const Expansion>& expansion,
                       const UntypedStream::Unary<Row>& arguments) {
  const Variable own{stream.state().unnumbered()};
  RowScope rows(own);
  std::vector<std::size_t> positions = rows.columns(values_of(arguments(own.row())));
  const NodePtr node = make_expand(rows.node(), expansion, std::move(positions));
  return UntypedStream(own.stream.with_more(
      node, positions_from(rows.node()->schema().size(), expansion->added.size())));
}

UntypedStream UntypedStream::explode(const Unary<Row>& json, bool keeps_row) const {
  return expanded(*this, keeps_row ? explosion<true>() : explosion<false>(), [&](const Row& row) {
    const Expr value = json(row).at(0);
    const bool is_text = is_literal(value) && value.type() == Type::string;
    if (value.type() != Type::json && value.type() != Type::null && !is_text) {
      throw QueryError(fmt::format("EXPLODE takes JSON, not {}; convert text with CAST(… AS JSON)",
                                   type_name(value.type())));
    }
    return Row{{"", cast(value, Type::json)}};
  });
}

}  // namespace whilst::detail
