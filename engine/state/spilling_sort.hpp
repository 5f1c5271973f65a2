#pragma once

#include "engine/state/sort_buffer.hpp"
#include "engine/state/spilled_runs.hpp"

namespace whilst {

struct SortSpace {
  /// How much may stay in memory. Sorting it takes about three times as much for a moment.
  std::size_t bytes = SIZE_MAX;
  /// Empty for the system's temporary folder.
  std::string folder{};
};

/// A SortBuffer that puts what has no room in memory on disk. Equal starts then keep no order.
class SpillingSort {
 public:
  explicit SpillingSort(const SortSpace& space)
      : most_bytes_(space.bytes),
        spilled_(space.folder, space.bytes / (8 * SpilledRuns::kMergedAtOnce)) {}

  void add(const Batch& batch);
  Time limit_for(std::size_t rows, Time limit);
  /// `limit` is from `limit_for`.
  Batch take_before(Time limit) { return in_memory_.take_before(limit); }

  Batch held() const;
  bool empty() const { return in_memory_.size() == 0 && !has_spilled(); }
  bool has_spilled() const { return spilled_.earliest() != kForever; }
  std::size_t bytes() const { return in_memory_.bytes(); }

 private:
  void spill();

  std::size_t most_bytes_;
  SortBuffer in_memory_;
  SpilledRuns spilled_;
};

}  // namespace whilst
