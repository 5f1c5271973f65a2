#include "operators/builder/signals.hpp"

#include <fmt/core.h>

#include <whilst/lifetime.hpp>

#include "engine/expr/functions.hpp"
#include "engine/text/wording.hpp"
#include "operators/builder/time_columns.hpp"
#include "operators/common/arguments.hpp"
#include "operators/rows/row_scope.hpp"

namespace whilst::detail {
namespace {

/// What a stand-in gives for a row. Its arguments are this, the value, `within`, and then, once it
/// knows its series, whether that is certain, and the key.
enum class Signal : std::uint8_t {
  step,        ///< By how much a counter has risen since the sample before.
  gap,         ///< The seconds since then.
  held_value,  ///< For a point, the value before. For an event that lasts, its own.
  held_for,    ///< For how many seconds that held.
  point_time,  ///< Its start in seconds, if it is a point with a value.
  start,
};

constexpr std::size_t kOwnArguments = 3;
/// It stands for its first argument, or in a window of a fixed length for its second.
constexpr const char* kByWindow = "by window";
/// In that second one: the Endpoint that is its argument, or with none the length, in seconds.
constexpr const char* kWindowEdge = "window's edge";
/// It stands for the number of series in the group that have a value of its argument.
constexpr const char* kSeriesCount = "series count";
constexpr const char* kMixedCounters =
    "a counter has two values at one time, so its group may have several series; say what makes "
    "one, as in "
    "sum(increase(x) OVER (PARTITION BY host)), or OVER () if there is only one";
constexpr const char* kMixedGauges =
    "`time_weighted_avg` is of one series, and this group has several; add `series` to GROUP BY";

Expr seconds_in(const Expr& length) {
  return length.type() == Type::duration ? call("seconds", {length}) : cast(length, Type::real);
}

Expr time_in_seconds(const Expr& time) {
  return time.type() == Type::timestamp ? call("epoch", {time}) : cast(time, Type::real);
}

Expr value_of_signal(RowScope& rows, std::span<const Expr> args) {
  const auto signal = static_cast<Signal>(args[0].node().value.integer());
  const Expr start = rows.start();
  require_starts("a function of samples in time", rows.node()->time_kind());
  if (signal == Signal::start) return time_in_seconds(start);
  const Expr& value = args[1];
  const bool are_points = TimeColumns::of(rows.node()).are_points();
  if (signal == Signal::point_time)
    return call("CASE", {!call("IS NULL", {value}) && are_points, time_in_seconds(start)});
  if (signal >= Signal::held_value && !are_points) {
    const Expr length = seconds_in(endpoint(Endpoint::end, start.type()) - start);
    return signal == Signal::held_value ? value : call("CASE", {!call("IS NULL", {value}), length});
  }
  Over window{.order_by = {{start}}, .ignores_nulls = true};
  if (const Value& within = args[2].node().value; !within.is_null())
    window.within = within.type() == Type::duration ? Length(Duration(within.integer()))
                                                    : Length(within.integer());
  for (const Expr& key : args.subspan(std::min(args.size(), kOwnArguments + 1)))
    window.partition_by.add("", key);
  const Expr time = call("CASE", {!call("IS NULL", {value}), start});
  if (signal == Signal::gap || signal == Signal::held_for)
    return seconds_in(time - window_call("lag", {time}, window));
  Expr before = window_call("lag", {value}, window);
  if (signal == Signal::held_value) return before;
  // A counter that has fallen was reset, and has counted from 0 since.
  Expr step = call("CASE", {value >= before, value - before, value < before, value});
  if (args.size() == kOwnArguments || is_true(args[kOwnArguments])) return step;
  const Expr is_clear = time != window_call("lag", {time}, window) || value == before;
  return call("CASE", {call("assert_true", {is_clear, kMixedCounters}), step});
}

void expand_signals(RowScope& rows, std::span<const Expr> calls) {
  std::vector<Expr> values;
  for (const Expr& each : calls) values.push_back(value_of_signal(rows, each.node().args));
  values = rows.resolve(values);
  for (std::size_t i = 0; i < calls.size(); ++i) rows.define(calls[i], values[i]);
}

Expr signal_call(Type result, std::vector<Expr> args) {
  static const auto attachment = std::make_shared<const StandIn>(StandIn{expand_signals});
  return make_call(Function{.name = kSignal, .result = result, .attachment = attachment},
                   std::move(args));
}

/// A NaN, which is how Prometheus marks a stale series, is no sample.
Expr signal_of(Signal signal, const std::vector<Expr>& args) {
  Expr value =
      args[0].type() == Type::json || args[0].type() == Type::null || signal != Signal::step
          ? cast(args[0], Type::real)
          : args[0];
  if (!common_type(args[0].type(), Type::real) && args[0].type() != Type::json)
    throw QueryError(fmt::format("a series must be of numbers, not {}", type_name(args[0].type())));
  if (value.type() == Type::real) value = call("CASE", {!call("isnan", {value}), value});
  const Expr within = args.size() > 1 ? args[1] : Expr();
  if (args.size() > 1) in_seconds(within, "within");
  const Type result = signal == Signal::step
                          ? call("coalesce", {call("-", {value, value}), value}).type()
                          : Type::real;
  return signal_call(result, {static_cast<std::int64_t>(signal), value, within});
}

bool is_open(const Expr& part) {
  return is_call_of(part, kSignal) && part.node().args.size() == kOwnArguments;
}

Expr sum_of(const Expr& value) { return whilst::aggregate_call("sum", {value}); }

Expr by_window(const Expr& in_any, const Expr& in_fixed) {
  return make_call(Function{.name = kByWindow, .result = Type::real}, {in_any, in_fixed});
}

Expr series_with(const Expr& value) {
  return make_call(Function{.name = kSeriesCount, .result = Type::integer}, {value});
}

Expr window_edge(Endpoint which) {
  return make_call(Function{.name = kWindowEdge, .result = Type::real},
                   {static_cast<std::int64_t>(which)});
}

bool is_gap(const Expr& part) {
  return is_call_of(part, kSignal) && !is_open(part) &&
         part.node().args[0].node().value.integer() == static_cast<std::int64_t>(Signal::gap);
}

/// A sum of the rates of single steps would count each series once for each of its samples.
Expr sum_of_rates(const Expr& sum, const Expr& window_length) {
  const auto as_one = [](const Expr& part) {
    return is_gap(part) ? std::optional(Expr(1.0)) : std::nullopt;
  };
  return sum_of(replace_parts(sum.node().args[0], as_one)) / window_length;
}

/// What stands for the part in TUMBLE or HOP, whose times have that type, if anything does.
std::optional<Expr> in_fixed_window(const Expr& part, Type type) {
  Expr length = seconds_in(endpoint(Endpoint::end, type) - endpoint(Endpoint::start, type));
  if (is_call_of(part, "sum") && any_part(part, is_gap)) return sum_of_rates(part, length);
  if (!is_call_of(part, kWindowEdge)) return std::nullopt;
  if (part.node().args.empty()) return length;
  return time_in_seconds(
      endpoint(static_cast<Endpoint>(part.node().args[0].node().value.integer()), type));
}

}  // namespace

Expr increase_of(const std::vector<Expr>& args) { return sum_of(signal_of(Signal::step, args)); }

Expr rate_of(const std::vector<Expr>& args) {
  const Expr rise = cast(increase_of(args), Type::real);
  const Expr gap = signal_of(Signal::gap, args);
  return by_window(rise * series_with(gap) / sum_of(gap),
                   rise / make_call(Function{.name = kWindowEdge, .result = Type::real}, {}));
}

/// In a window, the value from before it counts only from its start, and the last until its end.
Expr time_weighted_mean_of(const std::vector<Expr>& args) {
  const Expr held = signal_of(Signal::held_value, args);
  const Expr length = signal_of(Signal::held_for, args);
  const Expr time = signal_of(Signal::point_time, args);
  const auto of_all = [](const char* name, const std::vector<Expr>& values) {
    return whilst::aggregate_call(name, values);
  };
  const auto or_zero = [](const Expr& value) { return call("coalesce", {value, 0.0}); };
  const Expr before =
      call("greatest", {window_edge(Endpoint::start) - of_all("min", {time - length}), 0.0});
  const Expr after = or_zero(window_edge(Endpoint::end) - of_all("max", {time}));
  const Expr area = or_zero(sum_of(held * length)) -
                    or_zero(of_all("arg_min", {held, time - length}) * before) +
                    or_zero(of_all("last", {cast(args[0], Type::real), time}) * after);
  const Expr is_of_one =
      call("assert_true", {series_with(cast(args[0], Type::real)) <= 1, kMixedGauges});
  return call("CASE", {is_of_one, by_window(sum_of(held * length) / sum_of(length),
                                            area / (or_zero(sum_of(length)) - before + after))});
}

Expr start_in_seconds() {
  return signal_call(Type::real, {static_cast<std::int64_t>(Signal::start)});
}

Expr in_seconds(const Expr& length, std::string_view function) {
  const bool is_length = length.type() == Type::duration || length.type() == Type::integer;
  if (!is_length || !is_true(seconds_in(length) > 0))
    throw QueryError(fmt::format("{} takes a constant length of time above 0", quote(function)));
  return seconds_in(length);
}

Expr in_series(const Expr& expr, const Series& series) {
  return replace_parts(expr, [&](const Expr& part) -> std::optional<Expr> {
    if (is_call_of(part, kByWindow))
      return in_series(part.node().args[series.fixed_windows ? 1 : 0], series);
    if (is_call_of(part, kSeriesCount)) {
      if (!series.name) return Expr(1);
      const Expr has_value = !call("IS NULL", {in_series(part.node().args[0], series)});
      return whilst::aggregate_call("count_distinct", {call("CASE", {has_value, *series.name})});
    }
    if (auto own =
            series.fixed_windows ? in_fixed_window(part, *series.fixed_windows) : std::nullopt)
      return own;
    if (!is_open(part)) return std::nullopt;
    std::vector<Expr> args = part.node().args;
    if (series.within) args[2] = to_expr(*series.within);
    args.emplace_back(series.is_stated || series.name);
    if (series.name) args.push_back(*series.name);
    args.insert(args.end(), series.key.begin(), series.key.end());
    return signal_call(part.type(), std::move(args));
  });
}

Expr with_samples_where(const Expr& expr, const Expr& condition) {
  return replace_parts(expr, [&](const Expr& part) -> std::optional<Expr> {
    if (!is_open(part)) return std::nullopt;
    std::vector<Expr> args = part.node().args;
    args[1] = call("CASE", {condition, args[1]});
    return signal_call(part.type(), std::move(args));
  });
}

bool has_open_signal(const Expr& expr) { return any_part(expr, is_open); }

}  // namespace whilst::detail
