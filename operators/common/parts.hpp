#pragma once

#include <vector>

#include "engine/graph/operator.hpp"
#include "engine/state/id_source.hpp"

namespace whilst {

/// The results of an operator that gives parts of its events' lifetimes, such as the gaps of an
/// anti join. Each row has at most one part under way. A part that begins and ends within a step
/// leaves as a whole event; one that outlasts its step is announced as an open event, and closed
/// later.
class Parts {
 public:
  Parts(std::vector<std::size_t> outputs, Partition partition)
      : outputs_(std::move(outputs)), ids_(partition) {}

  void grow(std::size_t rows) { states_.pad(rows, kWhole); }
  void retain(Rows rows) { states_.retain(rows); }

  /// The row's part goes on past this step. Nothing happens if that is known, or the row is
  /// finished.
  void announce(RowIndex row, Time from) {
    if (states_[row] != kWhole) return;
    states_[row] = ids_.next();
    results_.push_back({from, kForever, states_[row], row});
    any_announced_ = true;
  }

  /// The row's part is `[from, until)`, which may be empty.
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
  /// `more` are further columns, with a value for each part that has begun since the last call.
  void send(const ColumnStore& columns, Output& out, std::span<const Column> more = {});

  /// Adds to the table that has `rows`, none of which is finished.
  void save(Rows rows, SavedTable& table, SavedState& state) const;
  void restore(const SavedTable& table, const SavedState& state);

  std::size_t bytes() const { return states_.bytes(); }

 private:
  static constexpr EventId kFinished = UINT64_MAX;

  struct Result {
    Time start;
    Time end;
    EventId id;
    RowIndex row;
  };

  std::vector<std::size_t> outputs_;
  Buffer<EventId> states_;  // For each row: its announced part's id, kWhole or kFinished.
  IdSource ids_;
  bool any_announced_ = false;  // Among the results.
  Buffer<Result> results_;
  ClosesBuilder closes_;
};

}  // namespace whilst
