#pragma once

#include <whilst/events.hpp>

#include "engine/plan/planner.hpp"

namespace whilst {
namespace detail {

/// How a query's events are shared among key groups, each of which runs the whole plan and knows
/// nothing of the others. Together they give the query's results.
struct KeyGrouping {
  struct Input {
    /// Whether every group gets all of it. Only a table is.
    bool is_copied = false;
    /// Over the input's columns. With none, any group will do, and the start chooses one.
    std::vector<Expr> key{};
  };

  /// As in the plan.
  std::vector<Input> inputs;
  /// For each output, whether every group would give all of it, so that only the first may.
  std::vector<bool> copied_outputs;
  /// If there can be only one group, the reason.
  std::string obstacle{};

  /// A sentence, such as "`l` by host, and `racks` to every key group". Saved groups hold it, so
  /// its wording must not change.
  std::string describe(const PlannedQuery& plan) const;
};

}  // namespace detail

using detail::KeyGrouping;

/// The key group of each event, for an input that is not copied. Saved groups depend on it, so it
/// must not change.
Buffer<RowIndex> key_groups_of(const KeyGrouping::Input& input, const EventBatch& events,
                               std::size_t groups);

}  // namespace whilst
