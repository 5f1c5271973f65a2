#pragma once

#include <functional>

#include "engine/exec/trace.hpp"
#include "engine/plan/planner.hpp"

// One self-contained page that draws the inputs, views and outputs of a run.

namespace whilst {

/// Before the run.
void wish_for_timeline(const PlannedQuery& plan, Trace& trace);

/// Rows that an expression failed on, in or after an operator with state.
struct SkippedRows {
  /// Of the first of them.
  std::vector<std::string> reasons;
  std::uint64_t count = 0;

  /// A reject of an input is none of these.
  void see(const Reject& reject);
};

struct TimelineOptions {
  std::string title;
  /// As in RecordLayout.
  std::optional<std::int64_t> time_unit;
  /// Told of what the page leaves out.
  std::function<void(const std::string&)> notify;
  const SkippedRows& skipped;
  /// If not, it has only the outputs.
  bool shows_inputs = true;
};

std::string timeline_page(const PlannedQuery& plan, const Trace& trace,
                          const TimelineOptions& options);

}  // namespace whilst
