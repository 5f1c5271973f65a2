#pragma once

#include <bit>
#include <cmath>
#include <cstdint>

#include "engine/data/batch.hpp"

namespace whilst {

/// A DOUBLE as an integer that compares as SQL does: -0 equals 0, and NaN equals itself and is
/// greater than every number.
inline std::int64_t comparable(double value) {
  if (std::isnan(value)) return INT64_MAX;
  const auto magnitude = std::bit_cast<std::int64_t>(std::abs(value));
  return value < 0 ? -magnitude : magnitude;
}

/// Keeps arrival order among equal starts. Costs little where few rows are out of place.
Batch sort_by_start(const Batch& batch);

/// By start, end, then the columns, with nulls last. Rows that tie are the same when written out.
Batch sort_fully(const Batch& batch);

/// How many of the ascending `times` are before `limit`.
std::size_t count_before(const Array<Time>& times, Time limit);

}  // namespace whilst
