#pragma once

#include <set>
#include <span>
#include <vector>

#include "engine/plan/plan_node.hpp"

namespace whilst {

/// The outputs of a query, through which all its nodes are reached.
using Roots = std::vector<NodePtr>;

/// A rewrite that never changes a query's answer, or which rows are bad.
struct Rule {
  /// Checkpoints know it by this. A rule that is to rewrite otherwise needs a new name.
  std::string_view name;
  /// Returns a replacement with the same column types, or null.
  NodePtr (*apply)(const NodePtr& node);
  /// Whether it takes the node's first input apart. If so it is tried only where nothing else reads
  /// that input, whose work would otherwise be done twice.
  bool rebuilds_input = true;
  /// Whether it changes what an operator holds for the sake of what comes after that. A plan that
  /// can be reloaded does without, so that an edit of the one leaves the other its state.
  bool moves_state = false;
};

struct Optimizer {
  std::span<const Rule> rules;
  /// A last rewrite, which sees the whole plan.
  std::string_view finish_name;
  Roots (*finish)(const Roots& roots);
  /// For a live plan, optimized or not. It changes only what comes of a restart.
  Roots (*bridge_restarts)(const Roots& roots);
};

/// Every node once, each after its inputs.
std::vector<NodePtr> in_order(const Roots& roots);

/// From the inputs up, replaces each node with what `change` gives for it over its new inputs.
using Change = std::function<NodePtr(const NodePtr& node, const PlanNode& original)>;
Roots transform(const Roots& roots, const Change& change);

/// Makes one node of any that are alike.
Roots share_equal_nodes(const Roots& roots);

/// Leaves out the columns that no output depends on. Inputs keep theirs unless `narrow_inputs`.
Roots prune_columns(const Roots& roots, bool narrow_inputs);

/// Replaces the nodes that differ in a live run.
Roots make_live(const Roots& roots, TimeKind kind);

/// Until none applies. Adds the names of those that did to `applied`.
Roots apply_rules(Roots roots, std::span<const Rule> rules, std::set<std::string>& applied);

}  // namespace whilst
