#pragma once

#include <whilst/checkpoint.hpp>

#include "engine/plan/planner.hpp"
#include "engine/state/saved_state.hpp"

namespace whilst::detail {

struct SavedRun {
  /// A line for each node: before any rewriting, and as it ran.
  std::vector<std::string> query;
  std::vector<std::string> plan;
  std::set<std::string> rewrites;
  std::vector<std::pair<std::string, std::uint64_t>> records;
  /// One for each node of the plan. None if the run had not begun.
  std::vector<SavedState> nodes;
  /// What belongs to no node.
  SavedState run;
};

/// Has the descriptions of the plan, and no state yet.
SavedRun describe_run(const PlannedQuery& plan);

/// The same query, rewritten just as it was when it was saved, however `plan` is. Throws QueryError
/// if it is another query.
Plan plan_as_saved(const Plan& plan, const SavedRun& saved);
/// Whether the first, which that function made of the second, can give other results.
bool lacks_amendments(const Plan& as_saved, const Plan& plan);

}  // namespace whilst::detail
