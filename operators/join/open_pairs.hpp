#pragma once

#include <array>
#include <vector>

#include "engine/state/due_times.hpp"
#include "engine/state/id_source.hpp"
#include "operators/join/live_index.hpp"

namespace whilst {

/// Open pairs whose ends have become known.
struct EndedPairs {
  Closes closes;
  Buffer<RowIndex> left_rows;
};

/// The pairs of a join whose end is not yet certain, because one of their events is open. Such a
/// pair ends when that event closes, or when the CTI reaches the other event's end.
class OpenPairs {
 public:
  explicit OpenPairs(Partition partition) : ids_(partition) {}

  EventId add(const JoinSides& sides, std::array<RowIndex, 2> rows);

  /// Those that end by `until`, given the rows that the sides have just closed.
  EndedPairs take_ended(const JoinSides& sides, Time until);

  /// Drops the ended pairs, after the sides have been swept. `numbers` has each old row's new
  /// number.
  void sweep(const JoinSides& sides, const std::array<Buffer<RowIndex>, 2>& numbers);

  /// `saved` are the rows of each side that are in its table.
  void save(const JoinSides& sides, const KeyTable& keys,
            const std::array<Buffer<RowIndex>, 2>& saved, SavedState& state) const;
  void restore(const JoinSides& sides, const SavedState& state);

  std::size_t bytes() const;

 private:
  struct Pair {
    EventId id;  // kWhole once it has ended.
    std::array<RowIndex, 2> rows;
    std::array<RowIndex, 2> earlier;  // The pair before this one that has the same open row.
  };

  void link(const JoinSides& sides, Pair pair);
  Time end_of(const JoinSides& sides, RowIndex pair) const;

  Buffer<Pair> pairs_;
  std::array<Buffer<RowIndex>, 2> latest_;  // Each open row's latest pair.
  DueTimes last_ticks_;
  IdSource ids_;
};

}  // namespace whilst
