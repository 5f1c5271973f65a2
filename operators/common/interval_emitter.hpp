#pragma once

#include <array>
#include <vector>

#include "engine/exec/operator.hpp"
#include "engine/state/id_source.hpp"

namespace whilst {

/// The results of an operator that gives parts of its events' lifetimes, such as the gaps of an
/// anti join. Each row has at most one part under way. A part that begins and ends within a step
/// leaves as a whole event; one that outlasts its step is announced as an open event, and closed
/// later.
///
/// Given many parts at once, it has no branch on what becomes of each.
class IntervalEmitter {
 public:
  struct Part {
    Time from;
    /// It may be empty.
    Time until;
    RowIndex row;
  };
  using List = std::span<const Part>;

  /// Unless it `announces`, every part leaves whole when it ends. It then keeps nothing by row, so
  /// the caller must not end a part twice, or ask `is_finished`.
  IntervalEmitter(std::vector<std::size_t> outputs, Partition partition, bool announces = true)
      : outputs_(std::move(outputs)), ids_(partition), announces_(announces) {}

  /// It does so in any case once it has restored an announced part.
  bool announces() const { return announces_; }

  void grow(std::size_t rows) {
    if (announces_) states_.pad(rows, kWhole);
  }
  void retain(Rows rows) {
    if (announces_) states_.retain(rows);
  }

  /// The parts go on past this step, so their `until` means nothing. Nothing happens where that is
  /// known, or the row is finished.
  void announce(List parts);
  void announce(RowIndex row, Time from) { announce(std::array{Part{from, kForever, row}}); }

  /// Adds the rows whose parts had been announced to `closed_rows`, if that is given.
  void end(List parts, Buffer<RowIndex>* closed_rows = nullptr);
  void end(RowIndex row, Time from, Time until) { end(std::array{Part{from, until, row}}); }

  /// Like `end`, for the last time: the rows have ended.
  void finish(List parts);
  void finish(RowIndex row, Time from, Time until) { finish(std::array{Part{from, until, row}}); }

  bool is_finished(RowIndex row) const { return states_[row] == kFinished; }

  std::size_t unsent() const { return whole_.size() + announced_.size() + closes_.size(); }
  /// `more` are further columns, with a value for each part since the last call. None of those
  /// parts may have been announced.
  void send(const ColumnStore& columns, Output& out, std::span<const Column> more = {});

  /// Adds to the table that has `rows`, none of which is finished.
  void save(Rows rows, SavedTable& table, SavedState& state) const;
  void restore(const SavedTable& table, const SavedState& state);

  std::size_t bytes() const { return states_.bytes(); }

 private:
  static constexpr EventId kFinished = UINT64_MAX;

  struct Announced {
    Time from;
    EventId id;
    RowIndex row;
  };

  template <class OnRow>
  void end_each(List parts, OnRow on_row);
  std::vector<Column> values_of(Rows rows, const ColumnStore& columns) const;

  std::vector<std::size_t> outputs_;
  Buffer<EventId> states_;  // For each row: its announced part's id, kWhole or kFinished.
  IdSource ids_;
  bool announces_;
  Buffer<Part> whole_;
  Buffer<Announced> announced_;
  ClosesBuilder closes_;
};

}  // namespace whilst
