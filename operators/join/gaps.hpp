#pragma once

#include <vector>

#include "engine/graph/operator.hpp"

namespace whilst {

/// The results of an anti join. A gap is a part of a left event that no right event covers, and
/// each left row has at most one under way. A gap that begins and ends within a step leaves as a
/// whole event; one that outlasts its step is announced as an open event, and closed later.
class Gaps {
 public:
  explicit Gaps(std::vector<std::size_t> outputs) : outputs_(std::move(outputs)) {}

  void grow(std::size_t rows) { states_.pad(rows, kWhole); }
  void retain(Rows rows) { states_.retain(rows); }

  /// The row's gap goes on past this step. Nothing happens if that is known, or the row is
  /// finished.
  void announce(RowIndex row, Time from) {
    if (states_[row] != kWhole) return;
    states_[row] = ++last_id_;
    results_.push_back({from, kForever, last_id_, row});
  }

  /// The row was uncovered during `[from, until)`, which may be empty.
  void end(RowIndex row, Time from, Time until) {
    const EventId state = states_[row];
    if (state == kWhole) {
      *results_.prepare(1) = {from, until, kWhole, row};
      results_.commit(static_cast<std::size_t>(from < until));
    } else if (state != kFinished) {
      closes_.add(state, until);
      states_[row] = kWhole;
    }
  }

  /// Like `end`, for the last time: the row has ended at `until`.
  void finish(RowIndex row, Time from, Time until) {
    end(row, from, until);
    states_[row] = kFinished;
  }

  bool is_finished(RowIndex row) const { return states_[row] == kFinished; }

  std::size_t unsent() const { return results_.size() + closes_.size(); }
  void send(const ColumnStore& left_columns, Output& out);

  std::size_t bytes() const { return states_.bytes(); }

 private:
  static constexpr EventId kFinished = UINT64_MAX;

  struct Result {
    Time start;
    Time end;
    EventId id;
    RowIndex row;
  };

  Batch take_results(const ColumnStore& left_columns);

  std::vector<std::size_t> outputs_;
  Buffer<EventId> states_;  // For each row: its announced gap's id, kWhole or kFinished.
  EventId last_id_ = kWhole;
  EventId last_sent_id_ = kWhole;
  Buffer<Result> results_;
  ClosesBuilder closes_;
};

}  // namespace whilst
