#include "operators/builder/aggregate_calls.hpp"

#include <fmt/core.h>

#include "engine/expr/functions.hpp"
#include "engine/expr/json_values.hpp"
#include "operators/aggregate/distinct.hpp"
#include "operators/builder/signals.hpp"
#include "operators/registry.hpp"
#include "operators/rows/stand_in.hpp"

namespace whilst {
namespace {

std::shared_ptr<const AggregateFunction> function_of(const Expr& aggregate) {
  return std::static_pointer_cast<const AggregateFunction>(aggregate.node().function->attachment);
}

/// Puts what `change` gives for its arguments in the place of the aggregate's row order, if it has
/// one.
std::vector<Expr> with_row_order(const Expr& aggregate,
                                 const std::function<Expr(std::vector<Expr>)>& change) {
  std::vector<Expr> args = aggregate.node().args;
  for (Expr& arg : args) {
    arg = replace_parts(arg, [&](const Expr& part) -> std::optional<Expr> {
      if (detail::is_aggregate(part)) return part;
      if (is_call_of(part, detail::kRowOrder)) return change(part.node().args);
      return std::nullopt;
    });
  }
  return args;
}

/// Copies of a value must have one place in the order.
Expr order_of_distinct(std::vector<Expr> order, const Expr& value) {
  const auto without_value = [&](const Expr& part) {
    return signature(part) == signature(value) ? std::optional<Expr>(Value::null_of(part.type()))
                                               : std::nullopt;
  };
  for (const Expr& key : order) {
    if (any_part(replace_parts(key, without_value), is_column))
      throw QueryError("with DISTINCT, an aggregate can be ordered only by its own argument");
  }
  order.insert(order.end(), {value, "ASC"});
  return detail::sort_key(std::move(order));
}

}  // namespace

Expr detail::aggregate_call(const std::shared_ptr<const AggregateFunction>& function,
                            std::vector<Expr> args) {
  Row items;
  for (Expr& arg : args) {
    const bool is_json = arg.type() == Type::json;
    if (function->is_inexact && (is_json || is_decimal(arg.type()))) arg = cast(arg, Type::real);
    if (function->takes_json_numbers && is_json) arg = json_number(arg);
    items.add("", arg);
  }
  const Type result = function->check(Arguments(function->signature, items, TimeKind::timeless));
  return make_call(
      Function{
          .name = std::string(function->signature.name), .result = result, .attachment = function},
      std::move(args));
}

AggregateCall detail::call_of(const Expr& aggregate) {
  AggregateCall call{function_of(aggregate), aggregate.type()};
  if (call.function->takes_constant) call.constant = aggregate.node().args.back().node().value;
  return call;
}

std::vector<Expr> detail::values_read(const Expr& aggregate) {
  const std::vector<Expr>& args = aggregate.node().args;
  return {args.begin(), args.end() - (function_of(aggregate)->takes_constant ? 1 : 0)};
}

Expr detail::for_each_aggregate(const Expr& expr, std::string_view clause,
                                const std::function<Expr(const Expr&)>& change) {
  if (!any_part(expr, is_aggregate))
    throw QueryError(fmt::format("{} goes only with an aggregate, such as count(x)", clause));
  return replace_parts(expr, [&](const Expr& part) {
    return is_aggregate(part) ? std::optional(change(part)) : std::nullopt;
  });
}

Expr detail::with_later_order(const Expr& aggregate, const std::vector<SortKey>& order) {
  const auto extended = [&](std::vector<Expr> arguments) {
    std::ranges::copy(sort_key_arguments(order), std::back_inserter(arguments));
    return row_order(std::move(arguments));
  };
  return for_each_aggregate(aggregate, "ORDER BY", [&](const Expr& part) {
    return aggregate_call(function_of(part), with_row_order(part, extended));
  });
}

Expr detail::grouping_call(const std::vector<Expr>& keys) {
  constexpr std::size_t kMostKeys = 63;
  if (keys.empty() || keys.size() > kMostKeys) throw QueryError("GROUPING takes from 1 to 63 keys");
  return make_call(Function{.name = kGrouping, .result = Type::integer}, keys);
}

Expr aggregate_call(std::string_view name, const std::vector<Expr>& args) {
  if (std::optional<Expr> expanded = detail::expand_aggregate_macro(name, args)) return *expanded;
  // The registry outlives every query, so the pointer owns nothing.
  return detail::aggregate_call({std::shared_ptr<const void>(), &find_aggregate(name)}, args);
}

Expr filter(const Expr& aggregate, const Expr& condition) {
  return detail::for_each_aggregate(aggregate, "FILTER", [&](const Expr& part) {
    std::vector<Expr> args = part.node().args;
    // Every aggregate passes over nulls.
    if (args.empty()) args.emplace_back(true);
    for (Expr& arg :
         std::span(args).first(std::max<std::size_t>(detail::values_read(part).size(), 1)))
      arg = call("CASE",
                 {as_condition(condition, "FILTER"), detail::with_samples_where(arg, condition)});
    return detail::aggregate_call(function_of(part), args);
  });
}

Expr ordered(const Expr& aggregate, const std::vector<SortKey>& order) {
  return detail::with_later_order(aggregate, order);
}

Expr distinct(const Expr& aggregate) {
  return detail::for_each_aggregate(aggregate, "DISTINCT", [](const Expr& part) {
    const std::vector<Expr>& args = part.node().args;
    if (args.empty()) throw QueryError("DISTINCT needs a value, as in count(DISTINCT x)");
    if (is_call_of(part, "count")) return aggregate_call("count_distinct", args);
    if (is_call_of(part, "min") || is_call_of(part, "max")) return part;
    return detail::aggregate_call(
        distinct_form(function_of(part)),
        with_row_order(part, [&](const auto& order) { return order_of_distinct(order, args[0]); }));
  });
}

}  // namespace whilst
