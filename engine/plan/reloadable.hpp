// A plan that another can take over from. Each output is planned as if it were alone, so that no
// edit of one moves the state of another. What then comes out equal is shared.
#pragma once

#include <map>

#include "engine/plan/planner.hpp"

namespace whilst {

/// The name of that among the rewrites.
inline constexpr const char* kPlanningApart = "plan outputs apart";

/// Outputs share nodes only within a generation. The first is 0, and a later one has state that was
/// filled from a recording. They go by the outputs' names.
using Generations = std::map<std::string, std::uint64_t>;

/// Those that the names of a plan's rewrites tell of.
Generations generations_of(const std::set<std::string>& rewrites);

/// The same query, live and planned apart.
Plan reloadable(const Plan& plan, const Generations& generations = {});

/// For `Plan::live`: the roots. It adds to the rewrites that have been applied.
Roots plan_apart(Recipe& recipe);

/// A live plan with the inputs of that one, and with only some of its roots.
Plan part_of(const PlannedQuery& plan, Roots roots);

/// For each node of the plan, the node of the old one whose state it can go on with. Such a node's
/// inputs are such nodes too. `is_lost` rules an old node out.
std::vector<std::optional<std::size_t>> match_nodes(
    const PlannedQuery& old, const PlannedQuery& plan,
    const std::function<bool(std::size_t)>& is_lost);

/// Whether they have the same outputs, in whatever order and generations.
bool is_same_query(const PlannedQuery& one, const PlannedQuery& other);

}  // namespace whilst
