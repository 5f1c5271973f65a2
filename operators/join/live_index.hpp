#pragma once

#include <array>
#include <vector>

#include "operators/join/band.hpp"
#include "operators/join/slots.hpp"

namespace whilst {

/// Pairs of rows, in order of start.
struct Pairs {
  /// Keeps only those at `positions`, which ascend.
  void retain(Rows positions);

  PairRows rows;
  /// Each pair's overlap, as an event with no columns.
  Batch lifetimes;
};

/// Finds the pairs of rows that share a key and overlap, in order of the overlap's start.
///
/// Only a key with more live events than slots has an overflow: a list for each side, from which
/// ended events drop as it is read. With a band, a long list moves to an index, and pairs outside
/// the band may be left out.
class LiveIndex {
 public:
  explicit LiveIndex(std::optional<Band> band) : band_(std::move(band)) {}

  /// Queues the rows that the sides have just admitted. Throws RunError past two billion a side.
  void begin_step(const JoinSides& sides, std::size_t groups);
  bool step_done() const { return arrivals_.remaining == 0; }

  /// Works through the queue until there are about `enough` pairs.
  Pairs find_pairs(const JoinSides& sides, std::size_t enough);

  /// Starts afresh from the sides' rows, all of which are live after `now`.
  void rebuild(const JoinSides& sides, std::size_t groups, Time now);

  std::size_t bytes() const { return buckets_.bytes() + (band_ ? band_->bytes() : 0); }
  /// Whether one side has listed many events under one key.
  bool has_had_hot_key() const { return has_had_hot_key_; }

 private:
  struct Crowd {
    std::vector<slots::TaggedRow> listed;
    CornerIndex indexed;
  };
  using Overflow = std::array<Crowd, 2>;

  void update_end(const JoinSides& sides, Port side, RowIndex row);
  Overflow& overflow_of(slots::Bucket& bucket);
  void use_overflow(const JoinSides& sides, slots::Crowded crowded);
  void search_band(Band& band, Crowd& others, const JoinSides& sides, RowIndex arrival);
  Pairs check_candidates(const JoinSides& sides) const;

  std::optional<Band> band_;
  Buffer<slots::Bucket> buckets_;  // By group.
  std::vector<Overflow> overflows_;
  Time recent_ = kAlways;
  bool has_had_hot_key_ = false;
  slots::Arrivals arrivals_;
  slots::Candidates candidates_;
};

}  // namespace whilst
