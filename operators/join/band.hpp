#pragma once

#include "operators/join/comparison.hpp"
#include "operators/join/corner_index.hpp"

namespace whilst {

/// Up to two comparisons of a join's residual, one in each direction, as `BETWEEN` has. It makes a
/// point of each row, such that all the rows that can match one are within its `corner`. Others may
/// be too, so the residual must still be checked.
class Band {
 public:
  /// Nothing if the residual has no such comparison.
  static std::optional<Band> of(const JoinLayout& layout);

  /// Makes points of the rows that have none.
  void update(const JoinSides& sides);
  /// For when the rows have been numbered anew.
  void clear() { points_ = {}; }

  CornerIndex::Point point(Port side, RowIndex row) const { return points_[side][row]; }
  CornerIndex::Point corner(Port side, RowIndex row) const {
    return {~point(side, row).x, ~point(side, row).y};
  }

  /// With the indexes that the points are in.
  std::size_t bytes() const { return (points_[kLeft].bytes() + points_[kRight].bytes()) * 5 / 2; }

 private:
  /// By `x` the left's value is at most the right's, and by `y` at least.
  std::optional<Comparison> x_;
  std::optional<Comparison> y_;
  std::array<Buffer<CornerIndex::Point>, 2> points_;
};

}  // namespace whilst
