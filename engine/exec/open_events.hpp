#pragma once

#include "engine/state/due_times.hpp"
#include "engine/state/row_log.hpp"
#include "engine/state/saved_state.hpp"
#include "engine/state/sweep_schedule.hpp"

namespace whilst {

/// Holds a stream's open events until they close, and so turns it into whole events.
class OpenEvents {
 public:
  /// `oldest_start` and `release_before` work only if `track_oldest` is set.
  OpenEvents(bool track_oldest, std::size_t batch_size)
      : track_oldest_(track_oldest), sweeps_(batch_size) {}

  /// Keeps the open rows, and returns the others.
  Batch hold(const Batch& batch);
  Batch close(const Closes& closes);
  /// Returns those that start before `limit`, still open. Their closes are then unknown here.
  Batch release_before(Time limit);
  /// Returns all that are held, as lasting forever.
  Batch close_all();

  Batch held() const { return rows_.gather(open_rows()); }
  SavedTable save() const { return SavedTable(rows_.gather_as_held(open_rows())); }
  void restore(const SavedTable& table) { hold(table.events()); }

  /// kForever if none is open.
  Time oldest_start() { return starts_.earliest(); }
  std::size_t bytes() const { return rows_.bytes() + starts_.bytes(); }

 private:
  bool is_held(RowIndex row) const { return !track_oldest_ || starts_.is_set(row); }
  Buffer<RowIndex> open_rows() const;
  void note_gone(std::size_t rows);

  bool track_oldest_;
  RowLog rows_;
  DueTimes starts_;
  SweepSchedule sweeps_;
};

}  // namespace whilst
