#include "operators/builder/signals.hpp"

#include <fmt/core.h>

#include "engine/expr/functions.hpp"
#include "engine/text/wording.hpp"
#include "operators/builder/time_columns.hpp"
#include "operators/common/arguments.hpp"
#include "operators/rows/row_scope.hpp"

namespace whilst::detail {
namespace {

/// What a stand-in gives for a row. Its arguments are this, the value, `within`, and then, once it
/// knows its series, true and the key.
enum class Signal : std::uint8_t {
  step,        ///< By how much a counter has risen since the sample before.
  gap,         ///< The seconds since then.
  held_value,  ///< For a point, the value before. For an event that lasts, its own.
  held_for,    ///< For how many seconds that held.
  start,
};

constexpr std::size_t kOwnArguments = 3;
/// Its argument is a rate's divisor where the window has no length of its own.
constexpr const char* kCovered = "seconds covered";

Expr seconds_in(const Expr& length) {
  return length.type() == Type::duration ? call("seconds", {length}) : cast(length, Type::real);
}

Expr value_of_signal(RowScope& rows, std::span<const Expr> args) {
  const auto signal = static_cast<Signal>(args[0].node().value.integer());
  const Expr start = rows.start();
  require_starts("a function of samples in time", rows.node()->time_kind());
  if (signal == Signal::start)
    return start.type() == Type::timestamp ? call("epoch", {start}) : cast(start, Type::real);
  const Expr& value = args[1];
  if (signal >= Signal::held_value && !TimeColumns::of(rows.node()).are_points()) {
    const Expr length = seconds_in(endpoint(Endpoint::end, start.type()) - start);
    return signal == Signal::held_value ? value : call("CASE", {!call("IS NULL", {value}), length});
  }
  Over window{.order_by = {{start}}, .ignores_nulls = true};
  if (const Value& within = args[2].node().value; !within.is_null())
    window.within = within.type() == Type::duration ? Length(Duration(within.integer()))
                                                    : Length(within.integer());
  for (const Expr& key : args.subspan(std::min(args.size(), kOwnArguments + 1)))
    window.partition_by.add("", key);
  if (signal == Signal::gap || signal == Signal::held_for) {
    const Expr time = call("CASE", {!call("IS NULL", {value}), start});
    return seconds_in(time - window_call("lag", {time}, window));
  }
  Expr before = window_call("lag", {value}, window);
  if (signal == Signal::held_value) return before;
  // A counter that has fallen was reset, and has counted from 0 since.
  return call("CASE", {value >= before, value - before, value < before, value});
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
                          ? call("CASE", {value > value, value - value, value}).type()
                          : Type::real;
  return signal_call(result, {static_cast<std::int64_t>(signal), value, within});
}

bool is_open(const Expr& part) {
  return is_call_of(part, kSignal) && part.node().args.size() == kOwnArguments;
}

Expr sum_of(const Expr& value) { return whilst::aggregate_call("sum", {value}); }

}  // namespace

Expr increase_of(const std::vector<Expr>& args) { return sum_of(signal_of(Signal::step, args)); }

Expr rate_of(const std::vector<Expr>& args) {
  const Function covered{.name = kCovered, .result = Type::real};
  return cast(increase_of(args), Type::real) /
         make_call(covered, {sum_of(signal_of(Signal::gap, args))});
}

Expr time_weighted_mean_of(const std::vector<Expr>& args) {
  const Expr length = signal_of(Signal::held_for, args);
  return sum_of(signal_of(Signal::held_value, args) * length) / sum_of(length);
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
    if (is_call_of(part, kCovered))
      return series.window_length ? seconds_in(*series.window_length)
                                  : in_series(part.node().args[0], series);
    if (!is_open(part)) return std::nullopt;
    std::vector<Expr> args = part.node().args;
    if (series.within) args[2] = to_expr(*series.within);
    args.emplace_back(true);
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
