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
  if (column.is_null(a) || column.is_null(b)) {
    return static_cast<int>(column.is_null(a)) <=> static_cast<int>(column.is_null(b));
  }
  if (column.type() == Type::string) return column.string(a) <=> column.string(b);
  if (column.type() == Type::real) {
    const auto order = comparable(column.real(a)) <=> comparable(column.real(b));
    // -0 and 0 are equal, but are written differently.
    if (order != 0 || std::isnan(column.real(a))) return order;
  }
  return column.integer(a) <=> column.integer(b);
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

Batch sort_fully(const Batch& batch) {
  Buffer<RowIndex> order = all_rows(batch.size());
  boost::sort::pdqsort(order.begin(), order.end(), [&](RowIndex a, RowIndex b) {
    if (batch.starts[a] != batch.starts[b]) return batch.starts[a] < batch.starts[b];
    if (batch.ends[a] != batch.ends[b]) return batch.ends[a] < batch.ends[b];
    for (const Column& column : batch.columns) {
      if (const auto result = compare_rows(column, a, b); result != 0) return result < 0;
    }
    return false;
  });
  return batch.gather(order);
}

std::size_t count_before(const Array<Time>& times, Time limit) {
  return static_cast<std::size_t>(std::ranges::lower_bound(times, limit) - times.begin());
}

}  // namespace whilst
