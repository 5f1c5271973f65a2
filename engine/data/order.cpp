#include "engine/data/order.hpp"

#include <algorithm>
#include <boost/sort/pdqsort/pdqsort.hpp>
#include <compare>

namespace whilst {
namespace {

struct TimedRow {
  Time start;
  RowIndex row;

  bool operator<(const TimedRow& other) const {
    return start < other.start || (start == other.start && row < other.row);
  }
};

std::strong_ordering compare_rows(const Column& column, RowIndex a, RowIndex b) {
  return compare_values(column, a, column, b);
}

/// -0 and 0 are equal, but are written differently, so they decide between rows that otherwise tie.
bool comes_first(std::span<const Column> columns, RowIndex a, RowIndex b) {
  for (const Column& column : columns) {
    if (const auto order = compare_rows(column, a, b); order != 0) return order < 0;
  }
  for (const Column& column : columns) {
    if (column.type() != Type::real || column.is_null(a) || column.real(a) != 0) continue;
    if (column.integer(a) != column.integer(b)) return column.integer(a) < column.integer(b);
  }
  return false;
}

}  // namespace

Batch sort_by_start(const Batch& batch) {
  if (std::ranges::is_sorted(batch.starts)) return batch;

  // The rows that keep up with the greatest start so far are in order already.
  const Time* starts = batch.starts.data();
  Buffer<RowIndex> order(batch.size());
  Buffer<TimedRow> behind(batch.size());
  std::size_t kept = 0;
  std::size_t stragglers = 0;
  Time greatest = kAlways;
  for (RowIndex row = 0; row < batch.size(); ++row) {
    const auto straggles = static_cast<std::size_t>(starts[row] < greatest);
    order[kept] = row;
    behind[stragglers] = {starts[row], row};
    kept += 1 - straggles;
    stragglers += straggles;
    greatest = std::max(greatest, starts[row]);
  }
  boost::sort::pdqsort_branchless(behind.data(), behind.data() + stragglers);

  // Merge from the back. A straggler arrived after every kept row with the same start.
  for (std::size_t next = batch.size(); stragglers > 0;) {
    const TimedRow straggler = behind[--stragglers];
    while (kept > 0 && starts[order[kept - 1]] > straggler.start) order[--next] = order[--kept];
    order[--next] = straggler.row;
  }
  return batch.gather(order);
}

Batch sort_ties(const Batch& batch, std::span<const std::size_t> ties) {
  if (ties.empty() || std::ranges::adjacent_find(batch.starts) == batch.starts.end()) return batch;
  const std::vector<Column> columns = pick(batch.columns, ties);
  Buffer<RowIndex> order = all_rows(batch.size());
  for (std::size_t first = 0, last = 0; first < batch.size(); first = last) {
    while (last < batch.size() && batch.starts[last] == batch.starts[first]) ++last;
    std::sort(order.begin() + first, order.begin() + last,
              [&](RowIndex a, RowIndex b) { return comes_first(columns, a, b); });
  }
  return batch.gather(order);
}

Batch sort_fully(const Batch& batch, std::span<const SortColumn> first) {
  Buffer<RowIndex> order = all_rows(batch.size());
  boost::sort::pdqsort(order.begin(), order.end(), [&](RowIndex a, RowIndex b) {
    for (const SortColumn& key : first) {
      const Column& column = batch.columns[key.position];
      if (column.is_null(a) != column.is_null(b)) return column.is_null(a) == key.nulls_first;
      if (const auto result = compare_rows(column, a, b); result != 0) {
        return (result > 0) == key.descending;
      }
    }
    if (batch.starts[a] != batch.starts[b]) return batch.starts[a] < batch.starts[b];
    if (batch.ends[a] != batch.ends[b]) return batch.ends[a] < batch.ends[b];
    return comes_first(batch.columns, a, b);
  });
  return batch.gather(order);
}

std::size_t count_before(const Array<Time>& times, Time limit) {
  return static_cast<std::size_t>(std::ranges::lower_bound(times, limit) - times.begin());
}

}  // namespace whilst
