#pragma once

#include <whilst/checkpoint.hpp>

#include "engine/plan/identity.hpp"
#include "engine/plan/planner.hpp"
#include "engine/state/saved_state.hpp"

namespace whilst::detail {

/// What a checkpoint knows a node by.
struct NodeKey {
  /// For messages. Format version 1 has nothing else, and goes by the nodes' order.
  std::string line;
  Identity identity{};
  /// A hash of the names of the outputs that it feeds. It tells apart nodes that mean the same but
  /// are not shared, such as those that skip different bad records.
  std::uint64_t readers = 0;

  auto fields() { return std::tie(line, identity, readers); }
};

struct SavedRun {
  /// The nodes before any rewriting, and as they ran.
  std::vector<NodeKey> query;
  std::vector<NodeKey> plan;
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
/// The states of the saved nodes, in the order of `own`, which describes such a plan.
std::vector<SavedState> states_in_order(const SavedRun& saved, const SavedRun& own);

/// Whether the first, which that function made of the second, can give other results.
bool lacks_amendments(const Plan& as_saved, const Plan& plan);

}  // namespace whilst::detail
