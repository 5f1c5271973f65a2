#pragma once

#include <span>
#include <vector>

#include "engine/data/batch.hpp"

namespace whilst {

/// Rows as points of a plane. It finds those that are at or below a corner in both coordinates, at
/// a cost that follows their number.
///
/// It is a few sorted runs, which are merged as they grow. Each has a tree of the least `y`.
class CornerIndex {
 public:
  struct Point {
    std::int64_t x;
    std::int64_t y;
  };
  struct Entry {
    Point point;
    RowIndex row;
  };
  /// A row that has ended by `now` is never found again.
  struct Liveness {
    bool operator()(const Entry& entry) const { return ends[entry.row] > now; }

    std::span<const Time> ends;
    Time now;
  };

  bool empty() const { return runs_.empty(); }
  void add(std::vector<Entry> entries, const Liveness& is_live);
  /// Appends their rows, each plus `tag`.
  void find(Point corner, const Liveness& is_live, RowIndex tag, Buffer<RowIndex>& found);

 private:
  struct Run {
    /// They must be in order of `x`.
    explicit Run(std::vector<Entry> sorted);

    std::vector<Entry> entries;
    /// A heap's layout, with a leaf for each block of entries.
    std::vector<std::int64_t> least_y;
  };
  struct Search;

  std::vector<Run> runs_;
};

}  // namespace whilst
