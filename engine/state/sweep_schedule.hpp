#pragma once

#include <algorithm>
#include <initializer_list>

#include "engine/data/batch.hpp"

namespace whilst {

/// Says when an operator should sweep the dead rows out of state that it otherwise only appends to.
///
/// A sweep costs in proportion to the state. It is due once the state has grown by half, or most of
/// what survived the last one has ended, so each is paid for by the rows added or released since.
/// The state therefore stays within a small multiple of what is live, plus room for a few batches.
class SweepSchedule {
 public:
  explicit SweepSchedule(std::size_t batch_size) : slack_(batch_size * kSlackBytesPerRow) {}

  bool due(std::size_t bytes, Time cti) const {
    if (cti == kForever) return true;
    if (bytes <= slack_) return false;
    return 2 * bytes >= 3 * surviving_bytes_ || cti >= most_ended_ || 2 * closed_ > surviving_rows_;
  }

  /// Counts rows whose ends were not known at the last sweep, and have now passed.
  void note_closed(std::size_t rows) { closed_ += rows; }

  /// Call after a sweep, with the ends of all the rows that are left.
  void swept(std::size_t bytes, std::initializer_list<std::span<const Time>> ends);

  /// The same where no end is known, so that only `note_closed` tells of them.
  void swept_open(std::size_t bytes, std::size_t rows) {
    swept(bytes, {});
    surviving_rows_ = rows;
  }

 private:
  static constexpr std::size_t kSlackBytesPerRow = 256;

  std::size_t slack_;
  std::size_t surviving_bytes_ = 0;
  std::size_t surviving_rows_ = 0;
  std::size_t closed_ = 0;
  Time most_ended_ = kForever;
};

}  // namespace whilst
