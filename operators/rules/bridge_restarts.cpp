#include "operators/rules/bridge_restarts.hpp"

#include <algorithm>
#include <ranges>
#include <unordered_map>

#include "engine/plan/output_node.hpp"
#include "operators/basic/filter.hpp"
#include "operators/basic/project.hpp"
#include "operators/join/join_node.hpp"
#include "operators/lifetime/downtime.hpp"

namespace whilst {
namespace {

bool is_join(const PlanNode& node, const JoinKind& kind) {
  return node.as<JoinNode>() != nullptr && &node.as<JoinNode>()->join_kind() == &kind;
}

/// How long after a start the gate opens. Nothing if the node is no gate.
std::optional<Time> warm_up_of_gate(const PlanNode& node) {
  if (node.kind() == "observed") return 0;
  const Time held_for = node.lookback().held_for;
  if (held_for == 0 && node.as<FilterNode>() == nullptr && node.as<ProjectNode>() == nullptr)
    return std::nullopt;
  const std::optional<Time> below = warm_up_of_gate(*node.inputs()[0]);
  return below ? std::optional(add_clamped(*below, held_for)) : std::nullopt;
}

NodePtr unbroken_gate(const NodePtr& gate) {
  if (gate->kind() == "observed") return make_unbroken(gate);
  return gate->with_inputs(std::array{unbroken_gate(gate->inputs()[0])});
}

/// How long after an input's event the node's result can still be live. 0 if there is no bound.
Time reach_of(const PlanNode& node) {
  const Span sources = node.inputs().size() == 1
                           ? node.lookback().sources(Bounds::live_in(Span::at(0))).span()
                           : Span::at(0);
  if (sources.first == kAlways || node.inputs().empty()) return 0;
  return add_clamped(reach_of(*node.inputs()[0]), -std::min<Time>(sources.first, 0));
}

/// What a node's events do to the outputs' results. They may do both.
struct Effect {
  bool raises = false;
  bool suppresses = false;

  Effect of_input(const PlanNode& node, Port port) const {
    // These would give a result for each window of the downtime.
    if (node.kind() == "chop" || node.kind() == "empty windows") return {};
    return port == kRight && is_join(node, kAntiJoin) ? Effect{suppresses, raises} : *this;
  }
};

std::unordered_map<const PlanNode*, Effect> effects_in(const Roots& roots) {
  std::unordered_map<const PlanNode*, Effect> effects;
  const std::vector<NodePtr> nodes = in_order(roots);
  for (const NodePtr& node : std::views::reverse(nodes)) {
    Effect& own = effects[node.get()];
    own.raises |= node->as<OutputNode>() != nullptr;
    for (Port port = 0; port < node->inputs().size(); ++port) {
      const Effect more = own.of_input(*node, port);
      Effect& known = effects[node->inputs()[port].get()];
      known = {known.raises || more.raises, known.suppresses || more.suppresses};
    }
  }
  return effects;
}

}  // namespace

Roots bridge_restarts(const Roots& roots) {
  const auto effects = effects_in(roots);
  // Of each node that an unbroken gate feeds, the longest.
  std::unordered_map<const PlanNode*, std::optional<Time>> warm_ups;
  return transform(roots, [&](const NodePtr& node, const PlanNode& original) -> NodePtr {
    const Effect effect = effects.at(&original);
    const bool is_anti_join = is_join(original, kAntiJoin);
    std::optional<Time>& warm_up = warm_ups[&original];
    std::vector<NodePtr> inputs = node->inputs();
    for (Port port = 0; port < inputs.size(); ++port) {
      const PlanNode& input = *original.inputs()[port];
      const std::optional<Time> gate = warm_up_of_gate(input);
      const bool joins_gate = gate && (is_anti_join || is_join(original, kInnerJoin)) &&
                              effect.of_input(original, port).raises;
      if (joins_gate) inputs[port] = unbroken_gate(inputs[port]);
      warm_up = std::max(warm_up, joins_gate ? gate : warm_ups[&input]);
    }
    const bool has_gate = inputs != node->inputs();
    NodePtr bridged = has_gate ? node->with_inputs(inputs) : node;
    if (original.lookback().kind == Lookback::Kind::follows && effect.raises)
      return make_heard(bridged);
    const Time held_for = original.lookback().held_for;
    const bool looks_back = has_gate || is_anti_join || held_for > 0;
    if (!warm_up || !effect.raises || !looks_back) return bridged;
    warm_up = add_clamped(*warm_up, held_for);
    // A query that states no warm-up gets one from how far back it looks for what is absent.
    const Time reach = is_anti_join && *warm_up == 0 ? reach_of(*original.inputs()[kRight]) : 0;
    return make_deferred(bridged, *warm_up, reach);
  });
}

}  // namespace whilst
