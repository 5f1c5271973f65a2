#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "operators/common/keyed_rows.hpp"
#include "operators/join/pair_columns.hpp"

namespace whilst {

/// A left row and a right row, in the high and the low half.
using RowPair = std::uint64_t;
inline constexpr unsigned kRowBits = 32;

/// Finds the pairs of rows that share a key and overlap, in order of the overlap's start.
///
/// Most keys have few live events, and the cost of visiting them is mispredicted branches. So each
/// key has a fixed number of slots a side, which are all compared, with no branch. An event that
/// has ended is not removed: it fails the comparison, and its slot is free. Only a key with more
/// live events than slots uses a list, from which ended events drop as it is read.
class LiveIndex {
 public:
  /// Queues the rows that the sides have just admitted.
  void begin_step(const JoinSides& sides, std::size_t groups);
  bool step_done() const { return next_ == arrivals_.size(); }

  /// Works through the queue until there are at least `enough` pairs.
  Buffer<RowPair> find_pairs(const JoinSides& sides, std::size_t enough);

  /// Starts afresh from the sides' rows, all of which are live.
  void rebuild(const JoinSides& sides, std::size_t groups);

  std::size_t bytes() const { return buckets_.size() * sizeof(Bucket); }

 private:
  static constexpr std::size_t kSlots = 5;

  /// One cache line.
  struct alignas(64) Bucket {
    std::array<Time, kSlots> ends{kAlways, kAlways, kAlways, kAlways, kAlways};
    std::array<RowIndex, kSlots> rows{};
    RowIndex overflow = kNoRow;
  };

  struct Arrival {
    Time start;
    Time end;
    RowIndex row;
    std::uint32_t bucket;  // Twice the group, plus the side.
  };

  void queue_in_order(const JoinSides& sides);
  void update_end(const JoinSides& sides, Port side, RowIndex row);
  void insert(const Arrival& arrival);
  void insert_overflow(Bucket& bucket, RowIndex row);
  void probe_overflow(const JoinSides& sides, const Arrival& arrival, Buffer<RowPair>& pairs);

  std::vector<Bucket> buckets_;
  std::vector<std::vector<RowIndex>> overflows_;
  Buffer<Arrival> arrivals_;
  std::size_t next_ = 0;
};

}  // namespace whilst
