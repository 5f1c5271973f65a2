#pragma once

#include "operators/over/ordered_partition.hpp"
#include "operators/over/row_order.hpp"

namespace whilst {

/// Computes window functions for the rows of partitions, each in its order. A frame only moves
/// forward, so a row joins its aggregates once and leaves them once. As with an Aggregator, the
/// work is noted first, and then done a column at a time.
class WindowFunctions {
 public:
  struct Results {
    Buffer<RowIndex> rows;
    /// For each call, a value for each of those.
    std::vector<Column> values;
    Faults faults;
  };

  WindowFunctions(const OverSpec& spec, const Schema& input);

  /// The columns in which the rows are, until the next call. A sequence also needs their starts.
  void look_at(std::span<const Column> columns, std::span<const Time> starts = {}) {
    columns_ = columns;
    starts_ = starts;
  }

  /// All of a row's peers must be there before it is evaluated.
  void append(OrderedPartition& partition, RowIndex row, bool is_peer_of_last) const;
  /// Notes the result of the first row that has none, unless that depends on rows yet to come. None
  /// of those starts before `horizon`, and with kForever there are none. `group` is where the
  /// partition's aggregates are kept.
  bool evaluate_next(OrderedPartition& partition, Group group, Time horizon);
  /// Evaluates the rest, and leaves the partition and its aggregates empty.
  void finish(OrderedPartition& partition, Group group);
  /// All that for one whole partition.
  void evaluate(Rows sorted, const RowOrder& order);
  /// Lets go of the rows that no later result needs.
  void trim(OrderedPartition& partition) const;

  std::size_t noted() const { return rows_.size(); }
  /// The rows that the last result was computed from, in a partition that was never trimmed.
  std::vector<RowIndex> rows_read(const OrderedPartition& partition) const;
  /// `groups` is more than any that was used.
  Results take(std::size_t groups);

  // Nothing may be noted when these are called.
  void retain(Rows groups);
  std::size_t bytes() const;
  void save(Rows groups, SavedTable& table, SavedState& state) const;
  void restore(const SavedTable& table, const SavedState& state);

 private:
  using Range = OrderedPartition::Range;
  /// A frame, without the rows that it excludes.
  using Parts = std::array<Range, 3>;

  WideTime measure(RowIndex row, const Value& distance = Value(0)) const;
  bool move_bound(OrderedPartition& partition, bool is_end, Time horizon) const;
  Parts parts_of_frame(const OrderedPartition& partition, std::int64_t position) const;
  /// Nothing if it is not known yet.
  std::optional<RowIndex> pick(const OverCall& call, const OrderedPartition& partition,
                               bool knows_frame, bool is_complete) const;
  void note_frame(OrderedPartition& partition, Group group);
  void slide(const OrderedPartition& partition, Group group, Range& held, Range to);

  OverSpec spec_;
  bool has_frame_ = false;
  bool picks_rows_ = false;
  bool needs_size_ = false;
  std::int64_t most_lag_ = 1;
  std::size_t most_nth_ = 0;
  std::vector<std::unique_ptr<Accumulator>> accumulators_;
  std::vector<Column> null_row_;  // A change needs some row, even if it only clears.

  std::span<const Column> columns_;
  std::span<const Time> starts_;
  OrderedPartition whole_;

  Buffer<RowIndex> rows_;
  /// For each call but the aggregates: its results, or the rows that it has picked.
  std::vector<Buffer<std::int64_t>> words_;
  Buffer<GroupChange> changes_;
};

}  // namespace whilst
