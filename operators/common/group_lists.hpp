#pragma once

#include "engine/state/key_table.hpp"
#include "engine/state/row_log.hpp"

namespace whilst {

/// For each group, a list of rows in the order in which they were added. A row is in at most one.
class GroupLists {
 public:
  void grow(std::size_t groups, std::size_t rows) {
    lists_.pad(groups, {});
    later_.pad(rows, kNoRow);
  }
  std::size_t size(Group group) const { return lists_[group].size; }
  RowIndex back(Group group) const { return lists_[group].last; }
  std::size_t bytes() const { return lists_.bytes() + later_.bytes(); }

  void push_back(Group group, RowIndex row) {
    List& list = lists_[group];
    (list.size++ == 0 ? list.first : later_[list.last]) = row;
    list.last = row;
    later_[row] = kNoRow;
  }

  RowIndex pop_front(Group group) {
    List& list = lists_[group];
    --list.size;
    return std::exchange(list.first, later_[list.first]);
  }

  enum class Verdict : std::uint8_t { keep, remove, stop };

  /// Goes through the group's rows from the first, and does with each what `judge(row)` says.
  template <class Judge>
  void sift(Group group, Judge judge) {
    List& list = lists_[group];
    RowIndex kept = kNoRow;
    for (RowIndex row = list.first; row != kNoRow; row = later_[row]) {
      const Verdict verdict = judge(row);
      if (verdict == Verdict::stop) return;
      if (verdict == Verdict::keep) {
        kept = row;
      } else {
        (kept == kNoRow ? list.first : later_[kept]) = later_[row];
        --list.size;
      }
    }
    list.last = kept;
  }

  /// Starts afresh, with every row that has a group.
  void relist(std::size_t groups, std::span<const Group> group_of_row) {
    *this = {};
    grow(groups, group_of_row.size());
    for (RowIndex row = 0; row < group_of_row.size(); ++row) {
      if (group_of_row[row] != kNoGroup) push_back(group_of_row[row], row);
    }
  }

 private:
  struct List {
    RowIndex first = kNoRow;
    RowIndex last = kNoRow;
    RowIndex size = 0;
  };

  Buffer<List> lists_;
  Buffer<RowIndex> later_;
};

}  // namespace whilst
