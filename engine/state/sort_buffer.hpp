#pragma once

#include <vector>

#include "engine/data/batch.hpp"

namespace whilst {

/// Takes rows in any order, and gives them back by start. Equal starts keep their arrival order.
///
/// Nothing is sorted until it is asked for. Sorted rows then wait in runs, each less than half the
/// size of the one before, so a row is moved a logarithmic number of times at worst.
class SortBuffer {
 public:
  void add(const Batch& batch);

  /// The greatest time up to `limit` that has about `rows` rows before it. It is past the first
  /// start, however many rows share that.
  Time limit_for(std::size_t rows, Time limit);

  /// Removes and returns the rows that start before `limit`.
  Batch take_before(Time limit);

  /// A copy of all of them, in no order.
  Batch held() const;
  std::size_t size() const;
  std::size_t bytes() const;

 private:
  struct Run {
    Batch rows;
    std::size_t first_size;
    std::size_t bytes;
  };

  static Run sorted_run(const BatchBuilder& rows);
  void sort_arrivals_before(Time limit);

  std::vector<Run> runs_;  // In arrival order. None is empty.
  BatchBuilder arrivals_;
  Time earliest_arrival_ = kForever;
};

}  // namespace whilst
