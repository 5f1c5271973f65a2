#pragma once

#include <deque>

#include "engine/exec/operator.hpp"
#include "engine/state/row_log.hpp"
#include "engine/state/sort_buffer.hpp"
#include "engine/state/sweep_schedule.hpp"

namespace whilst {

/// Reads a stream, and keeps its events until they are over, for a reader that a reload adds.
class LiveEvents : public Operator {
 public:
  enum class Keeps : std::uint8_t { all, open_events, no_events };

  /// If closes may overtake their events, it keeps them apart until the CTI has passed them.
  explicit LiveEvents(Keeps keeps = Keeps::all, bool may_be_overtaken = false)
      : keeps_(keeps), may_be_overtaken_(may_be_overtaken) {}

  void on_batch(Port port, const Batch& batch, Output& out) override;
  void on_closes(Port port, const Closes& closes, Output& out) override;
  void on_cti(Port port, Time cti, Output& out) override;

  /// Lets go of what ends before that.
  void forget_before(Time time);
  /// Lets go of many events that are much shorter than their wait for the CTI, and keeps none for
  /// some such waits. They would cost a busy input dearly, and spare a new reader only that wait.
  void shed_brief_events(Time cti);
  /// Lets go of half its bytes or more, or else of all but the open events. The events that end
  /// before `cti` go first, and those that last forever last.
  void shrink(Time cti);
  /// For a stream that has had events which it was not shown, and that end by then.
  void note_loss(Time until = kForever);

  /// In the order in which they came.
  Batch events() const;
  /// Those that it keeps apart.
  Closes closes() const;
  bool has_open_events() const { return rows_.any_open(); }
  /// It has every event that is live at this instant or later. kForever if there is none such.
  Time complete_from() const;
  /// Of all the events so far.
  Time longest_lifetime() const { return longest_; }
  /// For when the stream's columns change.
  void rearrange(const Schema& from, const Schema& to);

  void save(SavedState& state) const override;
  void restore(const SavedState& state) override;
  std::size_t state_bytes() const override {
    return rows_.bytes() + recent_bytes_ + closes_.bytes();
  }

 private:
  /// Those that it is to keep.
  template <class Ends, class IsOpen>
  Buffer<RowIndex> kept_among(const Ends& ends, IsOpen is_open) const;
  Buffer<RowIndex> kept_rows() const;
  Batch kept_of(const Batch& batch) const;
  void close(const Closes& closes);
  Time measure(const Batch& batch);
  void drop_recent();
  void file_recent();
  void sweep();

  Keeps keeps_;
  bool may_be_overtaken_;
  SortBuffer closes_;  // Each is filed under the last tick of its event.
  /// Most events are soon over, so their batches are kept as they came, and let go of whole. They
  /// all came after `rows_`.
  struct Recent {
    Batch events;
    Time last_end;
    std::size_t bytes;
  };
  std::deque<Recent> recent_;
  std::size_t recent_bytes_ = 0;
  std::size_t recent_bytes_when_counted_ = 0;
  std::size_t small_batches_ = 0;
  RowLog rows_;
  SweepSchedule sweeps_{64};
  Time floor_ = kAlways;  // Nothing that ends before it is kept.
  Time greatest_end_ = kAlways;
  Time longest_ = 0;
  bool has_lost_endless_ = false;
};

}  // namespace whilst
