#pragma once

#include <optional>
#include <whilst/plan.hpp>

#include "engine/state/sweep_schedule.hpp"
#include "operators/common/arguments.hpp"
#include "operators/common/group_lists.hpp"
#include "operators/common/keyed_rows.hpp"

namespace whilst {

/// The latest `count` events of each key, by start. A key is forgotten `within` after its latest
/// finite start, which may be never: kForever.
class RecentRows {
 public:
  RecentRows(KeyedRows::Layout layout, std::size_t count, Time within, std::size_t batch_size);

  const KeyTable& keys() const { return keys_; }
  const KeyedRows& rows() const { return rows_; }

  /// Takes in a step. For each of its rows in order, call `forget_by` its start, and `push`.
  void admit(const Step::Input& input);
  /// Returns the row that is thereby no longer among the latest, or kNoRow.
  RowIndex push(RowIndex row);
  /// Calls `on_forgotten` with each row of the keys whose time is up by `now`, and that time.
  template <class OnForgotten>
  void forget_by(Time now, OnForgotten on_forgotten) {
    for (; within_ != kForever && next_to_lapse_ < rows_.size(); ++next_to_lapse_) {
      const Time start = rows_.rows().starts()[next_to_lapse_];
      if (start == kAlways) continue;
      const Time end = add_clamped(start, within_);
      if (end > now || end == kForever) return;
      const Group group = rows_.groups()[next_to_lapse_];
      while (lists_.size(group) > 0 && lists_.back(group) == next_to_lapse_) {
        on_forgotten(pop(group), end);
        sweeps_.note_closed(1);
      }
    }
  }

  /// The old numbers of what a sweep has left.
  struct Kept {
    Buffer<RowIndex> rows;
    Buffer<Group> groups;
  };

  /// Call `forget_by` first. Nothing unless it sweeps.
  std::optional<Kept> end_step(Time until);

  Buffer<RowIndex> recent() const;
  SavedTable save() const { return rows_.save(recent(), keys_); }
  void restore(const SavedTable& table);

  std::size_t bytes() const {
    return keys_.bytes() + rows_.bytes() + lists_.bytes() + is_recent_.bytes();
  }

 private:
  RowIndex pop(Group group);

  std::size_t count_;
  Time within_;
  RowIndex next_to_lapse_ = 0;
  KeyTable keys_{true};
  KeyedRows rows_;
  GroupLists lists_;
  Buffer<std::uint8_t> is_recent_;
  SweepSchedule sweeps_;
};

/// The option `within`, or kForever.
Time within_of(Arguments& arguments);
/// For `explain`: ", within 5m", or nothing.
std::string describe_within(Time within, TimeKind kind);
/// For an operator that keeps RecentRows, unless it has no key or forgets them.
std::optional<Warning> warn_of_kept_keys(std::string_view function, bool has_key, Time within);

}  // namespace whilst
