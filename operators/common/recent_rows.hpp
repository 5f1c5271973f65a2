#pragma once

#include <optional>

#include "engine/state/sweep_schedule.hpp"
#include "operators/common/group_lists.hpp"
#include "operators/common/keyed_rows.hpp"

namespace whilst {

/// The latest `count` events of each key, by start. A key is never forgotten, since its next event
/// may come at any time.
class RecentRows {
 public:
  RecentRows(KeyedRows::Layout layout, std::size_t count, std::size_t batch_size);

  const KeyTable& keys() const { return keys_; }
  const KeyedRows& rows() const { return rows_; }

  /// Takes in a step. Call `push` for each of its rows, in order.
  void admit(const Step::Input& input);
  /// Returns the row that is thereby no longer among the latest, or kNoRow.
  RowIndex push(RowIndex row);
  /// If this sweeps, it returns the rows that are still there.
  std::optional<Buffer<RowIndex>> end_step(Time until);
  Buffer<RowIndex> recent() const;
  SavedTable save() const { return rows_.save(recent(), keys_); }
  void restore(const SavedTable& table);

  std::size_t bytes() const {
    return keys_.bytes() + rows_.bytes() + lists_.bytes() + is_recent_.bytes();
  }

 private:
  std::size_t count_;
  KeyTable keys_{true};
  KeyedRows rows_;
  GroupLists lists_;
  Buffer<std::uint8_t> is_recent_;
  SweepSchedule sweeps_;
};

}  // namespace whilst
