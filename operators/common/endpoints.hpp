#pragma once

#include <optional>

#include "engine/state/due_times.hpp"
#include "engine/state/sweep_schedule.hpp"
#include "operators/common/keyed_rows.hpp"

namespace whilst {

/// A stream as the instants at which its events start and end, in order of time. Of those at one
/// instant the starts come first. An end at forever never comes.
class Endpoints {
 public:
  struct Endpoint {
    Time time;
    RowIndex row;
    /// 1 for a start, and -1 for an end.
    std::int32_t weight;
  };

  /// An event that never ends is dropped once it has started, unless the caller marks it in
  /// `is_kept`, which goes by row.
  Endpoints(KeyedRows::Layout layout, std::size_t batch_size,
            const Buffer<std::uint8_t>* is_kept = nullptr)
      : batch_size_(batch_size), is_kept_(is_kept), rows_(std::move(layout)), sweeps_(batch_size) {}

  const KeyTable& keys() const { return keys_; }
  const KeyedRows& rows() const { return rows_; }
  Group group_of(const Endpoint& endpoint) const { return rows_.groups()[endpoint.row]; }

  /// Lists the endpoints before `step.until`.
  void begin_step(const Step& step);
  std::span<const Endpoint> all() const { return listed_; }
  /// A few batches of them at a time.
  std::span<const Endpoint> next();
  bool step_done() const { return next_ == listed_.size(); }

  /// If a sweep is due, drops the events that have ended and the groups of which `is_live` is
  /// false, and calls `retain` with the groups that are left.
  template <class IsLive, class Retain>
  void end_step(Time until, IsLive is_live, Retain retain) {
    if (!sweeps_.due(bytes(), until)) return;
    Buffer<std::uint8_t> live(keys_.size());
    for (Group group = 0; group < live.size(); ++group) live[group] = is_live(group);
    retain(sweep(std::move(live)));
  }

  /// The events that have yet to end, and a table of `groups`, to which the caller adds.
  SavedTable& save(Rows groups, SavedState& state) const;
  /// The groups have the numbers of their rows in the table that it returns.
  const SavedTable& restore(const SavedState& state);

  std::size_t bytes() const { return keys_.bytes() + rows_.bytes() + ends_.bytes(); }

 private:
  void list_ending(Time until, Buffer<RowIndex>& rows);
  Buffer<RowIndex> rows_yet_to_end() const;
  Buffer<Group> sweep(Buffer<std::uint8_t> live_groups);

  std::size_t batch_size_;
  const Buffer<std::uint8_t>* is_kept_;
  KeyTable keys_{true};
  KeyedRows rows_;
  DueTimes ends_;
  SweepSchedule sweeps_;
  Buffer<Endpoint> listed_;
  std::size_t next_ = 0;
};

}  // namespace whilst
