#pragma once

#include <whilst/plan.hpp>

#include "engine/plan/amendment.hpp"
#include "engine/plan/identity.hpp"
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

std::vector<Identity> identities_of(std::span<const PlannedNode> nodes);

/// For each node, whether it or one that it feeds passes the test.
std::vector<bool> feeding(std::span<const PlannedNode> nodes,
                          const std::function<bool(const PlanNode&)>& test);

/// The name of `Optimizer::bridge_restarts` among the rewrites.
inline constexpr const char* kBridgingRestarts = "bridge restarts";

/// What a plan was made of, so that it can be made again.
struct Recipe {
  std::vector<std::shared_ptr<const InputSpec>> inputs;
  /// As the builder gave them.
  Roots written;
  Optimizer optimizer;
  /// The same in one edition, with equal nodes shared and unread columns pruned.
  Roots outputs{};
  TimeKind time_kind = TimeKind::timeless;
  /// The names of the rewrites that may be applied, and of those that changed something.
  std::set<std::string> allowed{};
  std::set<std::string> applied{};
  /// Whether a checkpoint has said which are allowed.
  bool is_as_saved = false;
  Edition edition = Edition::present;

  void choose_edition(Edition chosen);
  /// Allows each input that skips bad records to have several readings.
  void allow_readings(bool is_live);
  /// The inputs that have been given several.
  std::set<std::string> inputs_read_apart() const;
};

struct PlannedQuery {
  /// Each after its inputs.
  std::vector<PlannedNode> nodes;
  std::vector<InputUse> inputs;
  std::vector<Warning> warnings;
  TimeKind time_kind = TimeKind::timeless;
  bool is_live = false;
  /// What it was laid out from.
  std::vector<std::shared_ptr<const InputSpec>> specs;
  Roots roots;
  Recipe recipe{};
  /// Of each node, in a live plan.
  std::vector<Identity> identities{};

  /// Throws QueryError if there is no such input.
  std::size_t input_index(std::string_view name) const;
};

/// Lists the nodes with the reorders that they need, and finds the inputs' uses and the warnings.
/// The specs are the query's inputs.
PlannedQuery lay_out(std::span<const std::shared_ptr<const InputSpec>> specs, Roots roots,
                     TimeKind time_kind);

Plan follow(Recipe recipe);

/// Rewrites the query if it is to `optimize`, and lays it out.
///
/// If not, equal nodes are still shared and unread columns still pruned. Both affect which
/// records are found to be bad, and that must not depend on the optimizer.
Plan make_plan(std::span<const std::shared_ptr<const InputSpec>> inputs, const Roots& outputs,
               const Optimizer& optimizer, bool optimize);

}  // namespace whilst
