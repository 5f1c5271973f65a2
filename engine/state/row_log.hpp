#pragma once

#include <limits>
#include <vector>

#include "engine/data/batch.hpp"

namespace whilst {

inline constexpr RowIndex kNoRow = std::numeric_limits<RowIndex>::max();

/// The positions of the ids that are not kWhole.
Buffer<RowIndex> open_among(std::span<const EventId> ids);

/// The events that an operator holds, as columns. Rows are only appended, and keep their positions
/// until `retain` sweeps out the dead ones.
class RowLog {
 public:
  std::size_t size() const { return starts_.size(); }
  std::size_t bytes() const;

  const Buffer<Time>& starts() const { return starts_; }
  /// kForever while a row is open.
  const Buffer<Time>& ends() const { return ends_; }
  bool is_open(RowIndex row) const { return !ids_.empty() && ids_[row] != kWhole; }
  EventId id(RowIndex open_row) const { return ids_[open_row]; }
  bool any_open() const { return open_rows_ > 0; }
  Buffer<RowIndex> open_rows() const { return open_among(ids_); }
  const ColumnStore& columns() const { return columns_; }

  /// Throws RunError past four billion rows.
  void append(const Batch& batch);

  /// Gives the open rows their ends, and returns those rows.
  Buffer<RowIndex> close(const Closes& closes);

  /// Keeps only `rows`, which ascend, and numbers them from 0.
  void retain(Rows rows);

  /// Copies of the rows, as whole events.
  Batch gather(Rows rows) const;
  /// The same, with the ids of those that are open.
  Batch gather_as_held(Rows rows) const;

 private:
  void index_open_rows(std::size_t first);
  std::size_t chain_of(EventId id) const;

  Buffer<Time> starts_;
  Buffer<Time> ends_;
  Buffer<EventId> ids_;  // Empty until the first open event.
  ColumnStore columns_;
  // A hash table of the open rows: the first of each chain, and for each row the next.
  Buffer<RowIndex> chains_;
  Buffer<RowIndex> next_;
  std::size_t open_rows_ = 0;
};

/// The column's values at `rows`, and null for each kNoRow. The column may be empty if all are.
Column gather_or_null(const Column& column, Type type, Rows rows);

/// For each of `size` rows, its position once only `kept` are left, or kNoRow.
Buffer<RowIndex> renumbering(std::size_t size, Rows kept);

}  // namespace whilst
