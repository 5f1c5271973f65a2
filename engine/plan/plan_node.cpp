#include "engine/plan/plan_node.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "engine/plan/input_node.hpp"
#include "engine/text/wording.hpp"

namespace whilst {
namespace {

constexpr std::size_t kMaxPlanDepth = 2000;

/// The input that gives the node its kind of time, if one does.
const InputNode* timed_input(const PlanNode& node) {
  const auto source = std::ranges::find(node.inputs(), node.time_kind(), &PlanNode::time_kind);
  return source == node.inputs().end() ? node.as<InputNode>() : timed_input(**source);
}

}  // namespace

Needs Needs::by_start(std::vector<std::size_t> key, std::vector<std::size_t> ties) {
  const auto kind = key.empty() ? Distribution::Kind::single : Distribution::Kind::by_key;
  return {Order::by_start, {kind, std::move(key)}, std::move(ties)};
}

PlanNode::PlanNode(Schema schema, std::vector<NodePtr> inputs, TimeKind own_kind)
    : schema_(std::move(schema)),
      inputs_(std::move(inputs)),
      time_kind_(std::max(own_kind, common_time_kind(inputs_))) {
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

Span PlanNode::reach(Port /*port*/, Span span) const {
  const Lookback back = lookback();
  if (back.is_unbounded) return {};
  if (back.latest > 0) return {kAlways, span.last};
  if (back.held_for > 0) return span.moved(-back.held_for, 0);
  return back.sources(Bounds::live_in(span)).span();
}

RowWork row_work_of(const Expr& expr) {
  const auto is_heavy = [](const Expr& part) {
    constexpr std::array kHeavy = {
        "regexp_matches", "regexp_extract", "regexp_replace", "strptime", "->", "->>", "."};
    return std::ranges::any_of(kHeavy, [&](const char* name) { return is_call_of(part, name); });
  };
  if (!is_pure(expr)) return RowWork::none;
  if (is_column(expr) || is_literal(expr)) return RowWork::picks_columns;
  return any_part(expr, is_heavy) ? RowWork::heavy : RowWork::light;
}

std::optional<std::string_view> why_not_partitioned(const PlanNode& node) {
  switch (node.partitioning()) {
    case Partitioning::needless: return "it keeps nothing by key";
    case Partitioning::no_key: return "it has no key";
    case Partitioning::user_code: return "it runs user code";
    case Partitioning::unable: return "this operator cannot be";
    case Partitioning::by_key: break;
  }
  if (node.time_kind() == TimeKind::timeless) return "the rows of tables keep their order";
  return std::nullopt;
}

TimeKind common_time_kind(std::span<const NodePtr> nodes) {
  const auto first = [&](TimeKind kind) {
    return std::ranges::find(nodes, kind, &PlanNode::time_kind);
  };
  if (first(TimeKind::ticks) != nodes.end() && first(TimeKind::calendar) != nodes.end()) {
    const InputNode* ticks = timed_input(**first(TimeKind::ticks));
    const InputNode* calendar = timed_input(**first(TimeKind::calendar));
    if (ticks == nullptr || calendar == nullptr) {
      throw QueryError(
          "one part of the query counts plain ticks, and another calendar time; give every length "
          "of time a unit, as in 30s, or none");
    }
    throw QueryError(fmt::format(
        "the times of {0} are plain ticks, but those of {1} are calendar times; give {0} a `unit`, "
        "such as 's' or 'ms', if its numbers count from 1970",
        quote(ticks->spec().name), quote(calendar->spec().name)));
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

std::vector<std::size_t> moved(std::span<const std::size_t> columns,
                               std::span<const std::size_t> positions) {
  std::vector<std::size_t> result;
  for (const std::size_t column : columns) result.push_back(positions[column]);
  return result;
}

void mark(std::span<const std::size_t> columns, ColumnSet& set) {
  for (const std::size_t column : columns) set[column] = true;
}

std::string column_list(std::string_view intro, const Schema& schema,
                        std::span<const std::size_t> columns) {
  std::vector<std::string_view> names;
  for (const std::size_t column : columns) names.push_back(schema[column].name);
  return names.empty() ? "" : fmt::format("{}{}", intro, fmt::join(names, ", "));
}

}  // namespace whilst
