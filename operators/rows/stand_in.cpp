#include "operators/rows/stand_in.hpp"

#include <fmt/core.h>

#include "engine/data/order.hpp"
#include "engine/expr/evaluate.hpp"
#include "engine/text/wording.hpp"
#include "operators/rows/stream_state.hpp"

namespace whilst::detail {
namespace {

Column sort_keys(Call& call) {
  std::vector<std::pair<Column, SortColumn>> keys;
  for (std::size_t i = 0; i < call.arity(); i += 2) {
    const std::string direction(call.constant(i + 1)->string());
    keys.emplace_back(call.arg(i), SortColumn{0, direction.starts_with("DESC"),
                                              direction == "DESC" || direction.ends_with("FIRST")});
  }
  ColumnBuilder result(Type::string);
  std::string bytes;
  for (std::size_t row = 0; row < call.size(); ++row) {
    bytes.clear();
    for (const auto& [column, key] : keys) append_sort_key(column, row, key, bytes);
    result.add_string(bytes);
  }
  return result.share();
}

}  // namespace

bool is_stand_in(const Expr& part) {
  return part.node().function != nullptr && !part.node().function->kernel;
}

bool is_aggregate(const Expr& part) {
  return is_stand_in(part) && part.node().function->attachment != nullptr && !is_subquery(part) &&
         !is_window_function(part);
}

bool is_subquery(const Expr& part) {
  return is_call_of(part, kIsEmpty) || is_call_of(part, kScalarSubquery);
}

bool is_window_function(const Expr& part) {
  return is_call_of(part, kWindowFunction) || is_call_of(part, kLag) || is_call_of(part, kSignal);
}

bool reads_lifetime(const Expr& part) { return is_column(part) && part.node().row == kLifetimeRow; }

void refuse_stand_in(const Expr& part, std::string_view where) {
  if (!is_stand_in(part)) return;
  if (is_window_function(part)) {
    throw QueryError(fmt::format(
        "a window function cannot stand {}; test it with QUALIFY, or select it in a subquery first",
        where));
  }
  throw QueryError(fmt::format(
      "{} cannot stand {}; test an aggregate with HAVING, or select it in a subquery first",
      quote(part.node().function->name), where));
}

void refuse_stand_ins(const Expr& expr, std::string_view where) {
  whilst::visit(expr, [&](const Expr& part) {
    if (!is_subquery(part)) refuse_stand_in(part, where);
  });
}

std::vector<Expr> sort_key_arguments(std::span<const SortKey> keys) {
  std::vector<Expr> arguments;
  for (const auto& [value, descending, nulls_first] : keys) {
    arguments.push_back(value);
    const char* nulls = descending ? " NULLS LAST" : " NULLS FIRST";
    arguments.emplace_back(std::string(descending ? "DESC" : "ASC") +
                           (nulls_first.value_or(descending) == descending ? "" : nulls));
  }
  return arguments;
}

Expr sort_key(std::vector<Expr> arguments) {
  return make_call(Function{.name = "sort_key", .result = Type::string, .kernel = sort_keys},
                   std::move(arguments));
}

Expr row_order(std::vector<Expr> arguments) {
  return make_call(Function{.name = kRowOrder, .result = Type::string}, std::move(arguments));
}

}  // namespace whilst::detail
