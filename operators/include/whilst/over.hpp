#pragma once

#include <optional>
#include <whilst/aggregates.hpp>

// Window functions, for a selector or for `Stream::qualify`:
//
//     over(avg(sample.load), {.partition_by = keys(sample.host),
//                             .order_by = {ascending(start_time())},
//                             .frame = WindowFrame::rows(-9, 0)})
//
// Ordered by the start, they run over the sequence of events. Otherwise they are SQL at every
// instant, and an event is cut where its result changes.

namespace whilst {

/// One key of an order.
struct SortKey {
  Expr value;
  bool descending = false;
  /// By default a null counts as the greatest value.
  std::optional<bool> nulls_first{};
};

template <class T>
SortKey ascending(const Term<T>& value) {
  return {value.expr()};
}
template <class T>
SortKey descending(const Term<T>& value) {
  return {value.expr(), true};
}

/// The rows that a function sees from one row. By default those up to its last peer.
struct WindowFrame {
  enum class Unit : std::uint8_t { rows, range, groups };
  enum class Exclusion : std::uint8_t { no_others, current_row, group, ties };
  /// A distance from the row, negative for PRECEDING. Nothing for UNBOUNDED.
  using Bound = std::optional<Value>;

  static WindowFrame rows(Bound from, Bound to) {
    return {Unit::rows, std::move(from), std::move(to)};
  }
  static WindowFrame range(Bound from, Bound to) {
    return {Unit::range, std::move(from), std::move(to)};
  }

  Unit unit = Unit::range;
  Bound from{};
  Bound to = Value(0);
  Exclusion exclusion = Exclusion::no_others;
};

struct Over {
  Row partition_by{};
  std::vector<SortKey> order_by{};
  WindowFrame frame{};
  /// In order of time: a partition ends once it has had no event for so long.
  std::optional<Length> within{};
  /// For the functions that give another row's value.
  bool ignores_nulls = false;
};

/// A rank, `ntile`, `lag`, `lead`, `first_value`, `last_value` or `nth_value`, by its name in SQL.
Expr window_call(std::string_view name, const std::vector<Expr>& args, const Over& window);
/// The aggregate over each row's frame.
Expr over(const Expr& aggregate, const Over& window);

/// The aggregate over each distinct value once.
Expr distinct(const Expr& aggregate);
/// The order in which `first`, `last`, `any_value` and `string_agg` take their rows, ahead of that
/// of their starts. It means nothing to the others. Apply it before `distinct`.
Expr ordered(const Expr& aggregate, const std::vector<SortKey>& order);

template <class T>
auto over(const Term<T>& aggregate, const Over& window) {
  return Term<std::optional<detail::Plain<T>>>(over(aggregate.expr(), window));
}

inline Term<std::int64_t> row_number(const Over& window) {
  return Term<std::int64_t>(window_call("row_number", {}, window));
}
inline Term<std::int64_t> rank(const Over& window) {
  return Term<std::int64_t>(window_call("rank", {}, window));
}
inline Term<std::int64_t> dense_rank(const Over& window) {
  return Term<std::int64_t>(window_call("dense_rank", {}, window));
}
inline Term<double> percent_rank(const Over& window) {
  return Term<double>(window_call("percent_rank", {}, window));
}
inline Term<double> cume_dist(const Over& window) {
  return Term<double>(window_call("cume_dist", {}, window));
}
inline Term<std::int64_t> ntile(std::int64_t buckets, const Over& window) {
  return Term<std::int64_t>(window_call("ntile", {buckets}, window));
}

namespace detail {

template <class T>
auto of_other_row(std::string_view name, const std::vector<Expr>& args, const Over& window) {
  return Term<std::optional<Plain<T>>>(window_call(name, args, window));
}

}  // namespace detail

template <class T>
auto lag(const Term<T>& value, std::int64_t distance, const Over& window) {
  return detail::of_other_row<T>("lag", {value.expr(), distance}, window);
}
template <class T>
auto lead(const Term<T>& value, std::int64_t distance, const Over& window) {
  return detail::of_other_row<T>("lead", {value.expr(), distance}, window);
}
template <class T>
auto first_value(const Term<T>& value, const Over& window) {
  return detail::of_other_row<T>("first_value", {value.expr()}, window);
}
template <class T>
auto last_value(const Term<T>& value, const Over& window) {
  return detail::of_other_row<T>("last_value", {value.expr()}, window);
}
template <class T>
auto nth_value(const Term<T>& value, std::int64_t n, const Over& window) {
  return detail::of_other_row<T>("nth_value", {value.expr(), n}, window);
}

}  // namespace whilst
