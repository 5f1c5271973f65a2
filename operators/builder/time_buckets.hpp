#pragma once

#include "operators/rows/stream_state.hpp"

namespace whilst::detail {

struct TimeBucket {
  /// The key's position.
  std::size_t key;
  /// The TUMBLE whose starts are the key's values.
  Window window;
};

/// If the rows are points: a key that rounds their time column down, as `date_trunc`,
/// `time_bucket` and a cast to DATE do.
std::optional<TimeBucket> find_time_bucket(const Variable& rows, std::span<const Expr> keys);

}  // namespace whilst::detail
