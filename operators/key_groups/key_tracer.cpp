#include "operators/key_groups/key_tracer.hpp"

#include <algorithm>

#include "operators/aggregate/aggregate_node.hpp"
#include "operators/basic/project.hpp"
#include "operators/basic/union.hpp"
#include "operators/join/join_node.hpp"
#include "operators/pattern/match_node.hpp"

namespace whilst {
namespace {

/// With each column moved to `position_of` it. Nothing if one is dropped.
std::optional<Expr> moved_whole(const Expr& value,
                                const std::function<std::size_t(std::size_t)>& position_of) {
  const auto is_dropped = [&](const Expr& part) {
    return is_column(part) && position_of(part.node().position) == kDropped;
  };
  if (any_part(value, is_dropped)) return std::nullopt;
  return replace_columns(value, [&](const ExprNode& column) {
    return column_ref(position_of(column.position), column.type);
  });
}

std::optional<Expr> on_side_of(const JoinNode& join, Port side, const Expr& value) {
  // A partner's columns are null where there is none, wherever the left event is.
  if (side == kRight && join.join_kind().gives != JoinKind::Gives::pairs) return std::nullopt;
  const std::size_t left_width = join.inputs()[kLeft]->schema().size();
  return moved_whole(value, [&](std::size_t column) {
    const std::size_t position = join.spec().outputs[column];
    if ((position < left_width) != (side == kLeft)) return kDropped;
    return side == kLeft ? position : position - left_width;
  });
}

/// For a node with one input.
std::optional<Expr> on_input_of(const PlanNode& node, const Expr& value) {
  if (const auto* project = node.as<ProjectNode>()) {
    return replace_columns(
        value, [&](const ExprNode& column) { return project->items().at(column.position); });
  }
  const bool begins_with_key =
      node.as<AggregateNode>() != nullptr || node.as<MatchNode>() != nullptr;
  return moved_whole(value, [&](std::size_t column) {
    if (begins_with_key) return node.filterable_as(column);
    return column < node.inputs()[0]->schema().size() ? column : kDropped;
  });
}

bool is_fit_for_a_key(const Expr& value) {
  constexpr std::size_t kMostParts = 100;
  return value.node().size <= kMostParts && any_part(value, is_column) && is_pure(value);
}

}  // namespace

std::optional<InputKeys> joined(std::optional<InputKeys> a, const std::optional<InputKeys>& b) {
  if (!a || !b) return std::nullopt;
  for (const auto& [input, key] : *b) {
    if (signature(a->try_emplace(input, key).first->second) != signature(key)) return std::nullopt;
  }
  return a;
}

std::optional<InputKeys> KeyTracer::trace(const PlanNode& node, const Expr& value) {
  if (!is_fit_for_a_key(value)) return std::nullopt;
  const auto [known, is_new] = known_.try_emplace({&node, signature(value)});
  if (is_new) known->second = follow(node, value);
  return known->second;
}

std::optional<InputKeys> KeyTracer::follow(const PlanNode& node, const Expr& value) {
  if (const auto* input = node.as<InputNode>()) {
    const std::optional<Expr> key = moved_whole(value, [&](std::size_t column) {
      const std::size_t position = input->columns()[column];
      return position == input->spec().number_column() ? kDropped : position;
    });
    if (!key) return std::nullopt;
    return InputKeys{{plan_.input_index(input->spec().name), *key}};
  }
  if (node.as<UnionNode>() != nullptr) {
    std::optional<InputKeys> keys = InputKeys();
    for (const NodePtr& input : node.inputs()) keys = joined(std::move(keys), trace(*input, value));
    return keys;
  }
  const auto* join = node.as<JoinNode>();
  for (Port port = 0; port < node.inputs().size(); ++port) {
    const auto earlier =
        join != nullptr ? on_side_of(*join, port, value) : on_input_of(node, value);
    if (earlier) return trace(*node.inputs()[port], *earlier);
  }
  return std::nullopt;
}

}  // namespace whilst
