#pragma once

#include "operators/builder/aggregate_calls.hpp"

// The aggregates of a series of samples, such as `increase`. They are macros over other aggregates,
// whose arguments are stand-ins for what a sample has to do with time and with the one before it.

namespace whilst::detail {

// Each takes the value, and perhaps for how long a series may be silent before it is forgotten.
Expr increase_of(const std::vector<Expr>& args);
Expr rate_of(const std::vector<Expr>& args);
Expr time_weighted_mean_of(const std::vector<Expr>& args);

/// The row's start in seconds, or in ticks, as a DOUBLE.
Expr start_in_seconds();
/// A constant length of time above 0, in those units.
Expr in_seconds(const Expr& length, std::string_view function);

/// What makes the series of a GROUP BY or an OVER.
struct Series {
  std::vector<Expr> key{};
  std::optional<Length> within{};
  /// If the results are those of TUMBLE or HOP: the type of their times.
  std::optional<Type> fixed_windows{};
  /// Whether the user gave the key as that of a series, and not only of a group.
  bool is_stated = false;
  /// The column that tells a group's series apart, if there is one.
  std::optional<Expr> name{};
};
/// Tells the signals in the expression what their series are, unless they know.
Expr in_series(const Expr& expr, const Series& series);
/// Leaves the samples for which the condition is not true out of such series.
Expr with_samples_where(const Expr& expr, const Expr& condition);
/// Whether it has such a signal, which reads the sample before.
bool has_open_signal(const Expr& expr);

}  // namespace whilst::detail
