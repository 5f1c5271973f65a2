#pragma once

#include <array>
#include <vector>

#include "engine/data/batch.hpp"

namespace whilst {

/// Items that are numbered from 0 as they come, and of which the earliest can be dropped.
template <class T>
class Tail {
 public:
  std::int64_t size() const { return base_ + std::ssize(items_); }
  const T& operator[](std::int64_t number) const {
    return items_[static_cast<std::size_t>(number - base_)];
  }
  std::span<T> held() {
    return std::span(items_).subspan(static_cast<std::size_t>(first_ - base_));
  }
  std::size_t bytes() const { return items_.capacity() * sizeof(T); }

  /// Fetches both ends into the cache.
  void prefetch() const {
    __builtin_prefetch(items_.data() + (first_ - base_));
    __builtin_prefetch(items_.data() + items_.size());
  }

  void push_back(T item) { items_.push_back(item); }
  void drop_before(std::int64_t number) {
    first_ = std::max(first_, number);
    if (2 * (first_ - base_) < std::ssize(items_)) return;
    items_.erase(items_.begin(), items_.begin() + (first_ - base_));
    base_ = first_;
  }
  void clear() {
    items_.clear();
    base_ = first_ = 0;
  }

  auto fields() { return std::tie(items_, base_, first_); }

 private:
  std::vector<T> items_;
  std::int64_t base_ = 0;
  std::int64_t first_ = 0;
};

/// The rows of one partition in their order, as far as they have come and are still needed, and how
/// far the functions have got. Positions count from the partition's first row.
struct OrderedPartition {
  struct Entry {
    RowIndex row;
    /// Peers have the same. It counts from 0.
    std::int64_t peer_group;
    std::int64_t candidates_before;

    auto fields() { return std::tie(row, peer_group, candidates_before); }
  };
  /// Half-open.
  struct Range {
    std::int64_t begin = 0;
    std::int64_t end = 0;

    auto fields() { return std::tie(begin, end); }
  };
  struct Progress {
    /// The first row that has no result yet.
    std::int64_t next = 0;
    std::int64_t peer_groups = 0;
    Range peers{};
    Range frame{};
    /// What the aggregates hold: the frame before the rows that it excludes, and after them.
    Range before{};
    Range after{};

    auto fields() { return std::tie(next, peer_groups, peers, frame, before, after); }
  };

  Tail<Entry> entries;
  /// The rows that a function may pick a value from, and the first few of those.
  Tail<RowIndex> candidates;
  std::vector<RowIndex> first_candidates;
  Progress at;

  bool has_waiting_rows() const { return at.next < entries.size(); }
  std::size_t bytes() const { return entries.bytes() + candidates.bytes(); }

  /// Calls `visit` with a reference to each number of a row that it holds.
  template <class Visit>
  void for_each_row(Visit visit) {
    for (Entry& entry : entries.held()) visit(entry.row);
    for (RowIndex& row : candidates.held()) visit(row);
    for (RowIndex& row : first_candidates) visit(row);
  }

  auto fields() { return std::tie(entries, candidates, first_candidates, at); }
};

}  // namespace whilst
