#include "engine/data/order.hpp"

#include <algorithm>
#include <boost/sort/pdqsort/pdqsort.hpp>
#include <compare>

#include "engine/data/radix_sort.hpp"

namespace whilst {
namespace {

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

std::string describe(const SortColumn& key, std::string name) {
  if (key.descending) name += " DESC";
  if (key.nulls_first != key.descending) name += key.nulls_first ? " NULLS FIRST" : " NULLS LAST";
  return name;
}

void append_sort_key(const Column& column, std::size_t row, const SortColumn& key,
                     std::string& bytes) {
  bytes += column.is_null(row) == key.nulls_first ? '0' : '1';
  if (column.is_null(row)) return;
  const unsigned flip = key.descending ? 0xFFU : 0U;
  const auto put = [&](std::uint64_t byte) { bytes += static_cast<char>(byte ^ flip); };
  // Two zeros end a text, and come before a zero within one.
  const auto put_text = [&](std::string_view text) {
    for (const char byte : text) {
      put(static_cast<unsigned char>(byte));
      if (byte == 0) put(1);
    }
    put(0);
    put(0);
  };
  if (column.type() == Type::json) put_text(json_order_key(column.string(row)));
  if (holds_text(column.type())) {
    put_text(column.string(row));
    return;
  }
  const auto word = static_cast<std::uint64_t>(comparable(column, row)) ^ (1ULL << 63U);
  for (unsigned shift = 64; shift > 0; shift -= 8) put(word >> (shift - 8));
}

Batch sort_by_start(const Batch& batch) {
  return std::ranges::is_sorted(batch.starts) ? batch : batch.gather(order_of(batch.starts));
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
