#pragma once

#include "adapters/connectors/columns/column_times.hpp"

namespace whilst {

/// One group of a dataset, in its turn.
struct Visit {
  Dataset::Group group;
  /// How many of its part's rows have been left out since the last visit.
  std::int64_t rows_skipped = 0;
  /// No later visit has an event that starts before this.
  Time least_after = kAlways;
};

struct ScheduleOptions {
  /// As `condition_on_input` gives it, and the field of each of its columns, but the start.
  Expr condition = true;
  std::vector<std::optional<std::size_t>> fields{};
  /// Whether `least_after` is worth reading the starts for, where there are no statistics.
  bool needs_ctis = false;
  /// If not, the parts take turns, so that the earliest group is always the next.
  bool keeps_order = false;
};

/// The groups that have to be read. Those of one part stay in their order.
std::vector<Visit> schedule(const Dataset& dataset, const ColumnTimes& times,
                            const ScheduleOptions& options);

}  // namespace whilst
