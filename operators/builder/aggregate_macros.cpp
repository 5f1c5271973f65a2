// The aggregates that are expressions over others.

#include "engine/expr/functions.hpp"
#include "engine/text/wording.hpp"
#include "operators/builder/signals.hpp"
#include "operators/registry.hpp"
#include "operators/rows/stand_in.hpp"

namespace whilst::detail {
namespace {

using Operands = const std::vector<Expr>&;

Expr of_rows(std::string_view name, Operands args) {
  return aggregate_call({std::shared_ptr<const void>(), &find_aggregate(name)}, args);
}

Expr is_missing(const Expr& value) { return call("IS NULL", {value}); }

/// Unlike `arg_min`, it gives a null that comes first.
Expr at_end_of_order(std::string_view end, Operands args) {
  const Expr order =
      row_order(args.size() > 1 ? sort_key_arguments({{SortKey{args[1]}}}) : std::vector<Expr>());
  const Expr key = args.size() > 1 ? call("CASE", {!is_missing(args[1]), order}) : order;
  return call("CASE", {!of_rows(end, {is_missing(args[0]), key}), of_rows(end, {args[0], key})});
}

Expr joined_strings(Operands args) {
  const Expr separator = args.size() > 1 ? cast(args[1], Type::string) : Expr(",");
  return of_rows("string_agg",
                 {cast(args[0], Type::string), call("coalesce", {separator, ""}), row_order({})});
}

/// For the statistics of pairs, whose arguments are y and x. They pass over a pair with a null.
struct Regression {
  explicit Regression(Operands args)
      : y(cast(args[0], Type::real)),
        x(cast(args[1], Type::real)),
        is_pair(!is_missing(y) && !is_missing(x)) {}

  Expr of(std::string_view name, const Expr& value) const {
    return of_rows(name, {call("CASE", {is_pair, value})});
  }
  Expr count() const { return of("count", true); }
  Expr covariance() const { return of_rows("covar_pop", {y, x}); }
  Expr slope() const { return covariance() / of("var_pop", x); }
  Expr correlation() const {
    const Expr ratio = covariance() / of("stddev_pop", x) / of("stddev_pop", y);
    return call("CASE", {call("abs", {ratio}) > 1 && call("isfinite", {ratio}),
                         call("sign", {ratio}), ratio});
  }
  Expr determination() const {
    return call("CASE", {of("var_pop", x) == 0, null, of("var_pop", y) == 0, 1,
                         correlation() * correlation()});
  }
  Expr intercept() const { return of("avg", y) - slope() * of("avg", x); }

  Expr y;
  Expr x;
  Expr is_pair;
};

template <auto statistic>
Expr of_pairs(Operands args) {
  return std::invoke(statistic, Regression(args));
}

Expr decayed_mean(Operands args) {
  return of_rows("ewma",
                 {cast(args[0], Type::real), start_in_seconds() / in_seconds(args[1], "ewma")});
}

Regression over_time(const Expr& value) {
  const Expr number = cast(value, Type::real);
  return Regression({call("CASE", {!call("isnan", {number}), number}), start_in_seconds()});
}

Expr predicted(Operands args) {
  const Regression line = over_time(args[0]);
  const Expr ahead =
      line.of("max", line.x) - line.of("avg", line.x) + in_seconds(args[1], "predict_linear");
  return line.of("avg", line.y) + line.slope() * ahead;
}

Expr from_buckets(Operands args) {
  return of_rows("histogram_quantile",
                 {cast(args[1], Type::real), cast(args[2], Type::real), cast(args[0], Type::real)});
}

struct AggregateMacro {
  Signature signature;
  Expr (*expand)(Operands args);
};

Expr mean_of_x(const Regression& r) { return r.of("avg", r.x); }
Expr mean_of_y(const Regression& r) { return r.of("avg", r.y); }
Expr squares_of_x(const Regression& r) { return r.count() * r.of("var_pop", r.x); }
Expr squares_of_y(const Regression& r) { return r.count() * r.of("var_pop", r.y); }
Expr products_of(const Regression& r) { return r.count() * r.covariance(); }
Expr any_holds(Operands args) { return of_rows("max", {as_condition(args[0], "`bool_or`")}); }
Expr all_hold_of(Operands args) { return of_rows("min", {as_condition(args[0], "`bool_and`")}); }

const std::vector<AggregateMacro>& aggregate_macros() {
  static const std::vector<AggregateMacro> all = {
      {{"first", "first(value [, by])", 1, 2},
       [](Operands a) { return at_end_of_order("arg_min", a); }},
      {{"last", "last(value [, by])", 1, 2},
       [](Operands a) { return at_end_of_order("arg_max", a); }},
      {{"any_value", "any_value(value)", 1},
       [](Operands a) { return of_rows("arg_min", {a[0], row_order({})}); }},
      {{"min_by", "min_by(value, by)", 2}, [](Operands a) { return of_rows("arg_min", a); }},
      {{"max_by", "max_by(value, by)", 2}, [](Operands a) { return of_rows("arg_max", a); }},
      {{"string_agg", "string_agg(value [, separator])", 1, 2}, joined_strings},
      {{"bool_or", "bool_or(condition)", 1}, any_holds},
      {{"bool_and", "bool_and(condition)", 1}, all_hold_of},
      {{"every", "every(condition)", 1}, all_hold_of},
      {{"count_if", "count_if(condition)", 1},
       [](Operands a) {
         return of_rows("count", {call("CASE", {as_condition(a[0], "`count_if`"), true})});
       }},
      {{"stddev_samp", "stddev_samp(value)", 1}, [](Operands a) { return of_rows("stddev", a); }},
      {{"variance", "variance(value)", 1}, [](Operands a) { return of_rows("var_samp", a); }},
      {{"quantile_cont", "quantile_cont(value, fraction)", 2},
       [](Operands a) { return of_rows("quantile", a); }},
      {{"increase", "increase(counter [, within => length])", 1, 2}, increase_of},
      {{"rate", "rate(counter [, within => length])", 1, 2}, rate_of},
      {{"time_weighted_avg", "time_weighted_avg(value [, within => length])", 1, 2},
       time_weighted_mean_of},
      {{"ewma", "ewma(value, half-life)", 2}, decayed_mean},
      {{"deriv", "deriv(value)", 1}, [](Operands a) { return over_time(a[0]).slope(); }},
      {{"predict_linear", "predict_linear(value, length)", 2}, predicted},
      {{"histogram_quantile", "histogram_quantile(fraction, le, count)", 3}, from_buckets},
      {{"corr", "corr(y, x)", 2}, of_pairs<&Regression::correlation>},
      {{"regr_slope", "regr_slope(y, x)", 2}, of_pairs<&Regression::slope>},
      {{"regr_intercept", "regr_intercept(y, x)", 2}, of_pairs<&Regression::intercept>},
      {{"regr_r2", "regr_r2(y, x)", 2}, of_pairs<&Regression::determination>},
      {{"regr_count", "regr_count(y, x)", 2}, of_pairs<&Regression::count>},
      {{"regr_avgx", "regr_avgx(y, x)", 2}, of_pairs<mean_of_x>},
      {{"regr_avgy", "regr_avgy(y, x)", 2}, of_pairs<mean_of_y>},
      {{"regr_sxx", "regr_sxx(y, x)", 2}, of_pairs<squares_of_x>},
      {{"regr_syy", "regr_syy(y, x)", 2}, of_pairs<squares_of_y>},
      {{"regr_sxy", "regr_sxy(y, x)", 2}, of_pairs<products_of>},
  };
  return all;
}

}  // namespace

std::optional<Expr> expand_aggregate_macro(std::string_view name, const std::vector<Expr>& args) {
  for (const AggregateMacro& macro : aggregate_macros()) {
    if (!same_name(macro.signature.name, name)) continue;
    Row items;
    for (const Expr& arg : args) items.add("", arg);
    return macro.expand(Arguments(macro.signature, items, TimeKind::timeless).positional());
  }
  return std::nullopt;
}

const BuiltinNames& builtin_names() {
  static const BuiltinNames names = [] {
    BuiltinNames all = registered_names();
    for (const AggregateMacro& macro : aggregate_macros()) {
      if (std::ranges::count(all.aggregates, macro.signature.name) == 0)
        all.aggregates.emplace_back(macro.signature.name);
    }
    return all;
  }();
  return names;
}

}  // namespace whilst::detail
