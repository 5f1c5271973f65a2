#pragma once

#include <bit>
#include <cmath>
#include <compare>
#include <cstdint>
#include <limits>

#include "engine/data/batch.hpp"
#include "engine/text/json.hpp"

namespace whilst {

/// A DOUBLE as an integer that compares as SQL does: -0 equals 0, and NaN equals itself and is
/// greater than every number.
inline std::int64_t comparable(double value) {
  if (std::isnan(value)) return INT64_MAX;
  const auto magnitude = std::bit_cast<std::int64_t>(std::abs(value));
  return value < 0 ? -magnitude : magnitude;
}

/// The same for a row of any type that holds no text.
inline std::int64_t comparable(const Column& values, std::size_t row) {
  return values.type() == Type::real ? comparable(values.real(row)) : values.integer(row);
}

inline double from_comparable(std::int64_t word) {
  if (word == INT64_MAX) return std::numeric_limits<double>::quiet_NaN();
  return word < 0 ? -std::bit_cast<double>(-word) : std::bit_cast<double>(word);
}

/// Row `i` of `a` against row `j` of `b`, which has the same type. Nulls come last.
inline std::strong_ordering compare_values(const Column& a, std::size_t i, const Column& b,
                                           std::size_t j) {
  if (a.is_null(i) || b.is_null(j)) {
    return static_cast<int>(a.is_null(i)) <=> static_cast<int>(b.is_null(j));
  }
  if (holds_text(a.type())) {
    const std::weak_ordering held = a.type() == Type::json ? compare_json(a.string(i), b.string(j))
                                                           : std::weak_ordering::equivalent;
    if (std::is_neq(held))
      return std::is_lt(held) ? std::strong_ordering::less : std::strong_ordering::greater;
    return a.string(i) <=> b.string(j);
  }
  return comparable(a, i) <=> comparable(b, j);
}

struct SortColumn {
  std::size_t position;
  bool descending = false;
  bool nulls_first = false;
};

/// The key as ORDER BY has it.
std::string describe(const SortColumn& key, std::string name);

/// Appends bytes that compare as the row's value does under the key, whose position is not read.
/// Those of several columns compare as the rows do.
void append_sort_key(const Column& column, std::size_t row, const SortColumn& key,
                     std::string& bytes);

/// Keeps arrival order among equal starts.
Batch sort_by_start(const Batch& batch);

/// Orders the rows of each run of equal starts by the columns at `ties`, with nulls last.
Batch sort_ties(const Batch& batch, std::span<const std::size_t> ties);

/// By the `first` columns, and then by start, end and all the columns, with nulls last. Rows that
/// tie are the same when written out.
Batch sort_fully(const Batch& batch, std::span<const SortColumn> first = {});

/// How many of the ascending `times` are before `limit`.
std::size_t count_before(const Array<Time>& times, Time limit);

}  // namespace whilst
