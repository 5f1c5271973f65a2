#include "engine/plan/plan_node.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "engine/plan/input_node.hpp"
#include "engine/text/wording.hpp"

namespace whilst {
namespace {

constexpr std::size_t kMaxPlanDepth = 2000;

/// The name of an input that gives the node its kind of time.
std::string timed_input(const PlanNode& node) {
  if (const auto* input = node.as<InputNode>()) return input->spec().name;
  return timed_input(**std::ranges::find(node.inputs(), node.time_kind(), &PlanNode::time_kind));
}

}  // namespace

Distribution Distribution::moved(std::span<const std::size_t> positions) const {
  Distribution result = *this;
  for (std::size_t& column : result.key) {
    column = positions[column];
    if (column == kDropped) return {};
  }
  return result;
}

PlanNode::PlanNode(Schema schema, std::vector<NodePtr> inputs)
    : schema_(std::move(schema)),
      inputs_(std::move(inputs)),
      time_kind_(common_time_kind(inputs_)) {
  for (const NodePtr& input : inputs_) depth_ = std::max(depth_, input->depth_ + 1);
  if (depth_ > kMaxPlanDepth) {
    throw QueryError(fmt::format("the query is more than {} operators deep", kMaxPlanDepth));
  }
}

NodePtr PlanNode::with_inputs(std::span<const NodePtr> inputs) const {
  std::vector<Rebuilt> unchanged;
  for (const NodePtr& input : inputs) {
    unchanged.push_back({input, packed_positions(ColumnSet(input->schema().size(), true))});
  }
  return rebuild(ColumnSet(schema_.size(), true), unchanged).node;
}

TimeKind common_time_kind(std::span<const NodePtr> nodes) {
  const auto first = [&](TimeKind kind) {
    return std::ranges::find(nodes, kind, &PlanNode::time_kind);
  };
  if (first(TimeKind::ticks) != nodes.end() && first(TimeKind::calendar) != nodes.end()) {
    const std::string ticks = quote(timed_input(**first(TimeKind::ticks)));
    throw QueryError(fmt::format(
        "the times of {} are plain ticks, but those of {} are calendar times; give {} a `unit`, "
        "such as 's' or 'ms', if its numbers count from 1970",
        ticks, quote(timed_input(**first(TimeKind::calendar))), ticks));
  }
  TimeKind common = TimeKind::timeless;
  for (const NodePtr& node : nodes) common = std::max(common, node->time_kind());
  return common;
}

std::vector<std::size_t> members(const ColumnSet& set) {
  std::vector<std::size_t> positions;
  for (std::size_t position = 0; position < set.size(); ++position) {
    if (set[position]) positions.push_back(position);
  }
  return positions;
}

std::vector<std::size_t> packed_positions(const ColumnSet& set) {
  std::vector<std::size_t> positions(set.size(), kDropped);
  std::size_t next = 0;
  for (const std::size_t member : members(set)) positions[member] = next++;
  return positions;
}

Schema pick(const Schema& schema, std::span<const std::size_t> positions) {
  Schema picked;
  for (const std::size_t position : positions) picked.push_back(schema[position]);
  return picked;
}

}  // namespace whilst
