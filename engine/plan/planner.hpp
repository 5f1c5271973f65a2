#pragma once

#include <whilst/plan.hpp>

#include "engine/plan/input_node.hpp"
#include "engine/plan/rewrite.hpp"

namespace whilst {

struct PlannedNode {
  NodePtr node;
  /// Positions in PlannedQuery::nodes.
  std::vector<std::size_t> inputs;
  Properties gives;
};

/// What the nodes at `positions` give.
std::vector<Properties> properties_of(std::span<const PlannedNode> nodes,
                                      std::span<const std::size_t> positions);

struct PlannedQuery {
  /// Each after its inputs.
  std::vector<PlannedNode> nodes;
  std::vector<InputUse> inputs;
  std::vector<Warning> warnings;
  TimeKind time_kind = TimeKind::timeless;

  /// Throws QueryError if there is no such input.
  std::size_t input_index(std::string_view name) const;
};

/// Rewrites the query with `rules`, and puts a reorder wherever a node needs more than it gets.
///
/// With no rules, equal nodes are still shared and unread columns still pruned. Both affect which
/// records are found to be bad, and that must not depend on the optimizer.
Plan make_plan(std::span<const std::shared_ptr<const InputSpec>> inputs, Roots outputs,
               std::span<const Rule> rules);

}  // namespace whilst
