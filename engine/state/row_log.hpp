#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <limits>
#include <vector>

#include "engine/data/batch.hpp"

namespace whilst {

inline constexpr RowIndex kNoRow = std::numeric_limits<RowIndex>::max();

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
  bool any_open() const { return !last_open_.empty(); }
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

  Buffer<Time> starts_;
  Buffer<Time> ends_;
  Buffer<EventId> ids_;  // Empty until the first open event.
  ColumnStore columns_;
  boost::unordered_flat_map<EventId, RowIndex> last_open_;
  // Where several rows bear one id, each row's link to the one before it.
  boost::unordered_flat_map<RowIndex, RowIndex> earlier_open_;
};

/// The column's values at `rows`, and null for each kNoRow. The column may be empty if all are.
Column gather_or_null(const Column& column, Type type, Rows rows);

/// For each of `size` rows, its position once only `kept` are left, or kNoRow.
Buffer<RowIndex> renumbering(std::size_t size, Rows kept);

}  // namespace whilst
