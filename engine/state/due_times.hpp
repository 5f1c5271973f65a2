#pragma once

#include <algorithm>
#include <vector>

#include "engine/data/batch.hpp"
#include "engine/vector/kernels.hpp"

namespace whilst {

/// One timer for each of a dense range of rows. Setting one is a few stores with no branch, and
/// taking those that are due costs in proportion to their number.
///
/// It is a tree in which each entry is a lower bound on the sixteen below it. Putting a timer off
/// leaves the bounds too low; the next search that passes by mends them.
class DueTimes {
 public:
  /// Makes room for timers below `size`. New ones are not set.
  void grow(std::size_t size);

  /// Replaces the row's timer. kForever is never due.
  void set(RowIndex row, Time time) {
    std::size_t at = row;
    levels_[0][at] = time;
    for (Buffer<Time>& bounds : std::span(levels_).subspan(1)) {
      at /= kFanOut;
      bounds[at] = std::min(bounds[at], time);
    }
  }

  /// The same for the rows from `first` on, which costs far less.
  void set_from(RowIndex first, std::span<const Time> times);

  bool is_set(RowIndex row) const { return levels_[0][row] != kForever; }

  /// Unsets the timers that are before `limit`, and returns their rows in ascending order.
  Buffer<RowIndex> take_before(Time limit);

  /// kForever if none is set.
  Time earliest();

  /// Keeps only the timers of `rows`, and numbers them from 0.
  void retain(Rows rows);

  std::size_t bytes() const { return levels_.empty() ? 0 : levels_[0].size() * sizeof(Time); }

 private:
  static constexpr std::size_t kFanOut = kernels::kTimersInBlock;

  void build(Buffer<Time> timers, std::size_t capacity);
  /// Takes the timers that are due under those blocks of the level.
  Buffer<RowIndex> take(std::size_t level, Rows blocks, Time limit);
  Time mend(std::size_t level, std::size_t block);

  // The timers come first. Every level is a whole number of blocks, but for the last: one bound.
  std::vector<Buffer<Time>> levels_;
};

}  // namespace whilst
