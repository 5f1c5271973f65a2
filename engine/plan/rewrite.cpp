#include "engine/plan/rewrite.hpp"

#include <fmt/format.h>

#include <ranges>
#include <unordered_map>
#include <unordered_set>

#include "engine/plan/input_node.hpp"
#include "engine/plan/output_node.hpp"

namespace whilst {
namespace {

template <class T>
using ByNode = std::unordered_map<const PlanNode*, T>;

void add_in_order(const NodePtr& node, std::unordered_set<const PlanNode*>& seen,
                  std::vector<NodePtr>& order) {
  if (!seen.insert(node.get()).second) return;
  for (const NodePtr& input : node->inputs()) add_in_order(input, seen, order);
  order.push_back(node);
}

template <class T>
std::vector<T> look_up(std::span<const NodePtr> nodes, const ByNode<T>& values) {
  std::vector<T> found;
  found.reserve(nodes.size());
  for (const NodePtr& node : nodes) found.push_back(values.at(node.get()));
  return found;
}

std::string identity(const PlanNode& node) {
  std::string text = fmt::format("{} {:?}", node.kind(), node.signature());
  for (const NodePtr& input : node.inputs()) text += fmt::format(" {}", fmt::ptr(input.get()));
  for (const Field& field : node.schema()) text += fmt::format(" {:?}", field.name);
  return text;
}

ByNode<ColumnSet> wanted_columns(std::span<const NodePtr> nodes, bool narrow_inputs) {
  ByNode<ColumnSet> wanted;
  for (const NodePtr& node : nodes) {
    wanted[node.get()].resize(node->schema().size(), node->inputs().empty() && !narrow_inputs);
  }
  for (const NodePtr& node : std::views::reverse(nodes)) {
    const std::vector<ColumnSet> reads = node->reads(wanted[node.get()]);
    for (Port port = 0; port < reads.size(); ++port) {
      ColumnSet& of_input = wanted[node->inputs()[port].get()];
      for (const std::size_t column : members(reads[port])) of_input[column] = true;
    }
  }
  return wanted;
}

ByNode<std::size_t> count_readers(const Roots& roots) {
  ByNode<std::size_t> readers;
  for (const NodePtr& node : in_order(roots)) {
    for (const NodePtr& input : node->inputs()) ++readers[input.get()];
  }
  return readers;
}

}  // namespace

std::vector<NodePtr> in_order(const Roots& roots) {
  std::unordered_set<const PlanNode*> seen;
  std::vector<NodePtr> order;
  for (const NodePtr& root : roots) add_in_order(root, seen, order);
  return order;
}

Roots transform(const Roots& roots, const Change& change) {
  ByNode<NodePtr> replacements;
  for (const NodePtr& node : in_order(roots)) {
    const std::vector<NodePtr> inputs = look_up(node->inputs(), replacements);
    replacements[node.get()] =
        change(inputs == node->inputs() ? node : node->with_inputs(inputs), *node);
  }
  return look_up(roots, replacements);
}

Roots share_equal_nodes(const Roots& roots) {
  std::unordered_map<std::string, NodePtr> known;
  return transform(roots, [&](const NodePtr& node, const PlanNode& /*original*/) {
    return known.emplace(identity(*node), node).first->second;
  });
}

Roots prune_columns(const Roots& roots, bool narrow_inputs) {
  const std::vector<NodePtr> nodes = in_order(roots);
  const ByNode<ColumnSet> wanted = wanted_columns(nodes, narrow_inputs);
  ByNode<Rebuilt> rebuilt;
  for (const NodePtr& node : nodes) {
    rebuilt[node.get()] = node->rebuild(wanted.at(node.get()), look_up(node->inputs(), rebuilt));
  }
  Roots pruned;
  for (const NodePtr& root : roots) pruned.push_back(rebuilt.at(root.get()).node);
  return pruned;
}

namespace {

bool admits_late_events(const NodePtr& node) {
  return node->as<InputNode>() != nullptr && node->as<InputNode>()->spec().late() == Late::admit;
}

/// Whether each result is an event with its own lifetime, for a subscriber who needs no CTI.
bool only_passes_events_on(const NodePtr& root) {
  const auto* output = root->as<OutputNode>();
  const auto does_more = [](const NodePtr& node) {
    return node->waits_for_ctis() || node->row_work() == RowWork::sets_ends ||
           node->runs_user_code() || !node->is_repeatable();
  };
  return output != nullptr && !output->subscriber().on_cti &&
         std::ranges::none_of(in_order({root}), does_more);
}

/// With readings of its own, whose CTIs do not move, so that nothing is late for it.
NodePtr taking_late_events(const NodePtr& root) {
  return transform({root}, [](const NodePtr& node, const PlanNode& /*original*/) -> NodePtr {
    if (!admits_late_events(node)) return node;
    InputSpec spec = node->as<InputNode>()->spec();
    if (spec.options.arrival) return node;
    spec.options.advance.reset();
    spec.options.delay.reset();
    spec.options.idle.reset();
    return std::make_shared<InputNode>(std::make_shared<const InputSpec>(std::move(spec)),
                                       node->as<InputNode>()->columns());
  })[0];
}

}  // namespace

Roots make_live(const Roots& roots, TimeKind kind) {
  Roots all = transform(roots, [&](const NodePtr& node, const PlanNode& /*original*/) {
    NodePtr live = node->when_live(kind);
    return live == nullptr ? node : live;
  });
  if (std::ranges::none_of(in_order(all), admits_late_events)) return all;
  for (NodePtr& root : all) {
    if (only_passes_events_on(root) && std::ranges::any_of(in_order({root}), admits_late_events))
      root = taking_late_events(root);
  }
  return all;
}

Roots apply_rules(Roots roots, std::span<const Rule> rules, std::set<std::string>& applied) {
  // Each pass moves a filter one step. A plan that needs more is still right as it stands.
  constexpr int kMostPasses = 64;
  bool changed = true;
  for (int pass = 0; changed && pass < kMostPasses; ++pass) {
    changed = false;
    ByNode<std::size_t> readers = count_readers(roots);
    roots = transform(roots, [&](const NodePtr& node, const PlanNode& original) {
      if (node->inputs().empty()) return node;
      for (const Rule& rule : rules) {
        if (rule.rebuilds_input && readers[original.inputs()[0].get()] > 1) continue;
        if (NodePtr replacement = rule.apply(node)) {
          changed = true;
          applied.emplace(rule.name);
          return replacement;
        }
      }
      return node;
    });
    roots = share_equal_nodes(roots);
  }
  return roots;
}

}  // namespace whilst
