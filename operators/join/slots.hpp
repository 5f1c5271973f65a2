#pragma once

#include <array>
#include <limits>

#include "engine/state/key_table.hpp"
#include "engine/state/row_log.hpp"

// The inner loop of a join. Most keys have few live events, and the cost of visiting them is cache
// misses and mispredicted branches. So each key has one cache line of slots for both sides, which
// are all compared at once. An event that has ended is not removed: it fails the comparison, and
// its slot is free.

namespace whilst::slots {

/// A row of either side. The right side's have this bit.
using TaggedRow = std::uint32_t;
inline constexpr TaggedRow kRightTag = TaggedRow{1} << 31U;

/// A time in half the space: its distance from a recent one. A later time never gives less, but may
/// give the same, so an event can seem to be live for a little too long.
inline float coarse(Time time, Time recent) {
  constexpr Time kFar = kForever / 2;
  return static_cast<float>(std::clamp(time, -kFar, kFar) - std::clamp(recent, -kFar, kFar));
}

struct alignas(64) Bucket {
  static constexpr std::size_t kLanes = 8;
  static constexpr std::size_t kSlots = kLanes - 1;

  /// The last lane is no slot: it is never live or free, and its row is the number of the key's
  /// overflow, or kNoRow.
  static constexpr Bucket empty() {
    Bucket bucket{};
    bucket.last_ticks.fill(-std::numeric_limits<float>::infinity());
    bucket.last_ticks[kSlots] = std::numeric_limits<float>::quiet_NaN();
    bucket.rows.fill(kNoRow);
    return bucket;
  }
  RowIndex& overflow() { return rows[kSlots]; }

  std::array<float, kLanes> last_ticks;
  std::array<TaggedRow, kLanes> rows;
};

/// A step's new events: the left side's in order of start, then the right's. Each side is followed
/// by some that start at kForever.
struct Arrivals {
  static constexpr std::size_t kPadding = 16;

  /// Adds a side, whose events are the rows from `first` on.
  void add(std::span<const Time> own_starts, const Time* ends, const Group* own_groups,
           TaggedRow first, Time recent);
  void clear();

  Buffer<Time> starts;
  Buffer<float> coarse_starts;
  Buffer<float> last_ticks;
  Buffer<Group> groups;
  Buffer<TaggedRow> rows;

  /// The next of each side, and how many are yet to be taken.
  std::array<RowIndex, 2> next{};
  std::size_t remaining = 0;
};

/// Pairs that share a key, and probably overlap from the arrival's start on.
struct Candidates {
  Buffer<RowIndex> arrivals;
  Buffer<TaggedRow> others;
};

/// An arrival whose key has an overflow, or needs one.
struct Crowded {
  RowIndex arrival = kNoRow;
  bool has_slot = false;
};

/// Takes arrivals in order of start: pairs each with the other side's events in its key's slots,
/// and gives it one. It stops when there are `enough` candidates, or after one that is crowded.
Crowded probe(Bucket* buckets, Arrivals& arrivals, std::size_t enough, Candidates& found);

}  // namespace whilst::slots
