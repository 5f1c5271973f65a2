#pragma once

#include <optional>
#include <string>
#include <vector>
#include <whilst/term.hpp>

namespace whilst {

/// How `Stream::aggregate` divides time. The functions below make one.
struct Window {
  /// As in SQL. Arguments with no name go by position.
  std::string name;
  Row arguments{};

  /// For `tumble`, `hop` and `snapshot`: also gives a group's empty windows that start less than
  /// `length` after one of its events, or its empty spans for at most that long.
  Window fill(Length length) const;
};

namespace detail {

struct BuiltinNames {
  std::vector<std::string> stream_functions;
  std::vector<std::string> windows;
  std::vector<std::string> aggregates;
};

const BuiltinNames& builtin_names();
std::vector<std::string> window_function_names();

inline Expr to_expr(Length length) {
  return length.kind() == TimeKind::calendar ? Expr(Duration(length.ticks()))
                                             : Expr(length.ticks());
}

template <class... Lengths>
Row lengths(Lengths... each) {
  return {Row::Item{"", to_expr(each)}...};
}

inline Row calendar(std::string_view unit, std::string_view time_zone, Length offset) {
  return {{"", unit}, {"", to_expr(offset)}, {"time_zone", time_zone}};
}

}  // namespace detail

inline Window Window::fill(Length length) const {
  Window filled = *this;
  filled.arguments.add("fill", detail::to_expr(length));
  return filled;
}

/// Each span between two consecutive endpoints of a group's events, while any is live.
inline Window snapshot() { return {"snapshot"}; }

// The next four take an event by its start.

inline Window tumble(Length size, Length offset = 0) {
  return {"tumble", detail::lengths(size, offset)};
}

/// `unit` is "day", "week", "month", "quarter" or "year".
inline Window tumble(std::string_view unit, std::string_view time_zone = "UTC", Length offset = 0) {
  return {"tumble", detail::calendar(unit, time_zone, offset)};
}

inline Window hop(Length size, Length step, Length offset = 0) {
  return {"hop", detail::lengths(size, step, offset)};
}

/// Each run of starts that are less than `gap` apart, until `gap` after its last.
inline Window session(Length gap) { return {"session", detail::lengths(gap)}; }

/// The same, but none lasts longer than `longest`. The next event then begins another.
inline Window session(Length gap, Length longest) {
  return {"session", {{"", detail::to_expr(gap)}, {"max", detail::to_expr(longest)}}};
}

/// At each start, the group's latest `count` events.
inline Window last_n(std::int64_t count) { return {"last_n", {{"", count}}}; }

/// The same, but a group is forgotten once it has had no event for `within`.
inline Window last_n(std::int64_t count, Length within) {
  return {"last_n", {{"", count}, {"within", detail::to_expr(within)}}};
}

/// All of a group's events, once the input ends.
inline Window overall() { return {"overall"}; }

/// An aggregate by its name in SQL, for the selector of `Stream::aggregate`. Every aggregate passes
/// over rows in which an argument is null, and all but the counts are null if none is left.
Expr aggregate_call(std::string_view name, const std::vector<Expr>& args);

/// The aggregate over only those rows for which the condition is true.
Expr filter(const Expr& aggregate, const Expr& condition);

template <class T, detail::OneOf<bool> Condition>
auto filter(const Term<T>& aggregate, const Term<Condition>& condition) {
  return Term<std::optional<detail::Plain<T>>>(filter(aggregate.expr(), condition.expr()));
}

namespace detail {

template <class R, class... Terms>
auto summary(std::string_view name, const Terms&... terms) {
  return Result<R, Terms...>(whilst::aggregate_call(name, {to_expr(terms)...}));
}

template <class T>
concept Summable = OneOf<T, std::int64_t, double, Duration, Decimal>;

/// The type of what lies between two values.
template <class T>
using Between = std::conditional_t<Number<T> || OneOf<T, Decimal>, double, Plain<T>>;

}  // namespace detail

inline Term<std::int64_t> count() { return Term<std::int64_t>(aggregate_call("count", {})); }

template <class T>
Term<std::int64_t> count(const Term<T>& value) {
  return Term<std::int64_t>(aggregate_call("count", {value.expr()}));
}

template <class T>
Term<std::int64_t> count_distinct(const Term<T>& value) {
  return Term<std::int64_t>(aggregate_call("count_distinct", {value.expr()}));
}

template <detail::Summable T>
auto sum(const Term<T>& value) {
  return detail::summary<detail::Plain<T>>("sum", value);
}

template <detail::Summable T>
auto avg(const Term<T>& value) {
  return detail::summary<detail::Between<T>>("avg", value);
}

template <class T>
auto min(const Term<T>& value) {
  return detail::summary<detail::Plain<T>>("min", value);
}

template <class T>
auto max(const Term<T>& value) {
  return detail::summary<detail::Plain<T>>("max", value);
}

/// That of a sample, so null for a single value.
template <detail::Summable T>
auto stddev(const Term<T>& value) {
  return Term<std::optional<detail::Between<T>>>(aggregate_call("stddev", {value.expr()}));
}

/// Exact, and interpolated between two values. `fraction` is from 0 to 1.
template <detail::OneOf<std::int64_t, double, Decimal, Duration, Timestamp> T>
auto quantile(const Term<T>& value, double fraction) {
  return detail::summary<detail::Between<T>>("quantile", value, fraction);
}

template <class T>
auto median(const Term<T>& value) {
  return quantile(value, 0.5);
}
/// The `value` of the row with the least `by`. Of several such rows, the least value.
template <class T, class By>
auto arg_min(const Term<T>& value, const Term<By>& by) {
  return detail::summary<detail::Plain<T>>("arg_min", value, by);
}

/// The same for the greatest `by`.
template <class T, class By>
auto arg_max(const Term<T>& value, const Term<By>& by) {
  return detail::summary<detail::Plain<T>>("arg_max", value, by);
}

/// A JSON array of the `k` largest values, from the largest.
template <class T>
auto top_k(const Term<T>& value, std::int64_t k) {
  return detail::summary<Json>("top_k", value, k);
}

/// Several terms or expressions as one key.
template <class... Parts>
Row keys(const Parts&... parts) {
  Row row;
  const auto add = [&]<class Part>(const Part& part) {
    std::string name = "key" + std::to_string(row.size() + 1);
    if constexpr (std::same_as<Part, Expr>) {
      row.add(std::move(name), part);
    } else {
      row.add(std::move(name), detail::to_expr(part));
    }
  };
  (add(parts), ...);
  return row;
}

struct LagOptions {
  std::int64_t distance = 1;
  Row partition_by{};
  /// Among equal starts.
  Row order_by{};
  /// A key is forgotten once it has had no event for so long.
  std::optional<Length> within{};
};

namespace detail {
/// SQL's GROUPING(keys).
Expr grouping_call(const std::vector<Expr>& keys);
Expr lag_call(const Expr& value, const LagOptions& options);
}  // namespace detail

/// In a selector: the value that the event before had, by start, or null if there was none.
///
///     lag(sample.load, {.partition_by = keys(sample.host)})
inline Expr lag(const Expr& value, const LagOptions& options = {}) {
  return detail::lag_call(value, options);
}

template <class T>
auto lag(const Term<T>& value, const LagOptions& options = {}) {
  return Term<std::optional<detail::Plain<T>>>(lag(value.expr(), options));
}

}  // namespace whilst
