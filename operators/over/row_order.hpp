#pragma once

#include "operators/over/over_spec.hpp"

namespace whilst {

/// Compares rows as a window orders them. Peers are equal in its ORDER BY.
class RowOrder {
 public:
  /// `last_ties` go after the window's own.
  explicit RowOrder(const OverSpec& spec, std::span<const std::size_t> last_ties = {});

  /// The columns in which the rows are, until the next call.
  void look_at(std::span<const Column> columns) { columns_ = columns; }

  bool is_empty() const { return keys_.empty(); }
  bool are_peers(RowIndex a, RowIndex b) const { return compare(a, b, peer_keys_) == 0; }
  std::strong_ordering compare(RowIndex a, RowIndex b) const { return compare(a, b, keys_.size()); }
  /// Rows that tie go by their numbers.
  bool is_before(RowIndex a, RowIndex b) const {
    const std::strong_ordering order = compare(a, b);
    return order == 0 ? a < b : order < 0;
  }
  void sort(std::span<RowIndex> rows) const;

  /// How many of the sorted rows have ranks up to the last of `top`, and whether a later row that
  /// is no peer of theirs would be past it.
  struct Leaders {
    std::size_t count;
    bool is_full;
  };
  Leaders leaders(Rows sorted, const OverSpec::Top& top) const;
  /// Whether the row is outside a full top, of which that is the last.
  bool is_behind(RowIndex row, RowIndex last, const OverSpec::Top& top) const {
    return top.rank == OverCall::Kind::row_number ? is_before(last, row)
                                                  : compare(last, row, peer_keys_) < 0;
  }

 private:
  std::strong_ordering compare(RowIndex a, RowIndex b, std::size_t keys) const {
    for (const SortColumn& key : std::span(keys_).first(keys)) {
      const Column& column = columns_[key.position];
      if (column.is_null(a) != column.is_null(b)) {
        return column.is_null(a) == key.nulls_first ? std::strong_ordering::less
                                                    : std::strong_ordering::greater;
      }
      const std::strong_ordering order = compare_values(column, a, column, b);
      if (order != 0) return key.descending ? 0 <=> order : order;
    }
    return std::strong_ordering::equal;
  }
  std::int64_t prefix(RowIndex row) const;

  std::vector<SortColumn> keys_;
  std::size_t peer_keys_;
  std::span<const Column> columns_;
};

}  // namespace whilst
