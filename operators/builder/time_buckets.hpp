#pragma once

#include <whilst/aggregates.hpp>

#include "operators/rows/stream_state.hpp"

namespace whilst::detail {

/// For a GROUP BY with no window, whose keys are computed from a time column. Their groups are
/// SQL's, and take in events that are never live together.
struct ImpliedWindow {
  Window window;
  /// The position of the key whose values are the window's starts, or kDropped.
  std::size_t key_of_start = kDropped;
};

/// On points, a key that rounds the time down gives that TUMBLE, and any other that reads it
/// OVERALL(). The time of one side of a range join gives a SESSION that spans the range.
std::optional<ImpliedWindow> implied_window(const Variable& rows, std::span<const Expr> keys);

/// For such a GROUP BY on an input of intervals, where a key that rounds the start implies nothing.
std::optional<Warning> doubt_of_buckets(const Variable& rows, std::span<const Expr> keys);

}  // namespace whilst::detail
