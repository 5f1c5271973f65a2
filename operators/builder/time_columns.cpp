#include "operators/builder/time_columns.hpp"

#include <unordered_map>

#include "engine/plan/input_node.hpp"
#include "engine/plan/rewrite.hpp"
#include "operators/aggregate/aggregate_node.hpp"
#include "operators/basic/project.hpp"
#include "operators/basic/union.hpp"
#include "operators/join/join_node.hpp"
#include "operators/over/over_node.hpp"
#include "operators/pattern/match_node.hpp"
#include "operators/rows/read_lifetime.hpp"

namespace whilst::detail {
namespace {

using KnownTimes = std::span<const TimeColumns* const>;

TimeColumns nothing_known(const PlanNode& node) {
  return {std::vector<std::optional<StartColumn>>(node.schema().size()),
          ColumnSet(node.schema().size())};
}

/// For results whose events started so long after they do.
TimeColumns started_at(TimeColumns known, Span distance) {
  for (std::optional<StartColumn>& column : known.starts) {
    if (column) column->offset = column->offset.moved(distance.first, distance.last);
    if (distance.first == kAlways || distance.last == kForever) column.reset();
  }
  return known;
}

/// For results that are parts of the events.
TimeColumns parts_of(TimeColumns known) {
  if (!known.are_points()) known.ends.assign(known.ends.size(), false);
  const Time longest = known.longest;
  return started_at(std::move(known), {longest == kForever ? kAlways : 1 - longest, 0});
}

TimeColumns picked(const TimeColumns& known, const PlanNode& node,
                   const std::function<std::size_t(std::size_t)>& source_of) {
  TimeColumns result = nothing_known(node);
  result.longest = known.longest;
  for (std::size_t column = 0; column < result.starts.size(); ++column) {
    const std::size_t source = source_of(column);
    if (source >= known.starts.size()) continue;
    result.starts[column] = known.starts[source];
    result.ends[column] = known.ends[source];
  }
  return result;
}

TimeColumns of_input(const InputNode& input) {
  TimeColumns known = nothing_known(input);
  if (input.start_column() != kDropped)
    known.starts[input.start_column()] = {StartColumn::Origin::declared};
  if (input.gives({}).lifetimes == Lifetimes::points) known.longest = 1;
  return known;
}

TimeColumns of_join(const JoinNode& join, KnownTimes inputs) {
  const auto side = [&](Port port) {
    const bool is_whole = join.inputs()[1 - port]->time_kind() == TimeKind::timeless;
    return is_whole ? *inputs[port] : parts_of(*inputs[port]);
  };
  TimeColumns both = side(kLeft);
  if (!join.join_kind().holds_live_events)
    both = {inputs[kLeft]->starts, ColumnSet(both.ends.size()), both.longest};
  if (&join.join_kind() == &kInnerJoin) {
    const TimeColumns right = side(kRight);
    both.starts.insert(both.starts.end(), right.starts.begin(), right.starts.end());
    both.ends.insert(both.ends.end(), right.ends.begin(), right.ends.end());
    both.longest = std::min(both.longest, right.longest);
  }
  return picked(both, join, [&](std::size_t column) { return join.spec().outputs[column]; });
}

TimeColumns of_union(KnownTimes inputs) {
  TimeColumns all = *inputs[0];
  for (const TimeColumns* other : inputs) {
    all.longest = std::max(all.longest, other->longest);
    for (std::size_t column = 0; column < all.starts.size(); ++column) {
      std::optional<StartColumn>& own = all.starts[column];
      const std::optional<StartColumn>& theirs = other->starts[column];
      own = own && theirs ? std::optional(StartColumn{std::min(own->origin, theirs->origin),
                                                      own->offset.hull(theirs->offset)})
                          : std::nullopt;
      all.ends[column] = all.ends[column] && other->ends[column];
    }
  }
  return all;
}

/// Events that agree in a start's column start together, and so does what they are merged into.
TimeColumns of_merge(const PlanNode& node, const TimeColumns& input) {
  const auto* aggregate = node.as<AggregateNode>();
  if (aggregate != nullptr && aggregate->window().key_of_start != kDropped) {
    TimeColumns bucket = nothing_known(node);
    bucket.starts[aggregate->window().key_of_start] = {StartColumn::Origin::read};
    return bucket;
  }
  const bool keeps_starts =
      aggregate == nullptr || (input.are_points() && !aggregate->window().starts &&
                               aggregate->window().empties == WindowPlan::Empties::spans);
  TimeColumns key =
      picked(input, node, [&](std::size_t column) { return node.filterable_as(column); });
  key.ends.assign(key.ends.size(), false);
  for (std::size_t column = 0; column < key.starts.size(); ++column) {
    if (keeps_starts && key.is_start(column)) return key;
  }
  return nothing_known(node);
}

TimeColumns of_changed_lifetimes(TimeColumns known, const Lookback& back) {
  const Span starts = back.sources({.starts = Span::at(0)}).starts;
  const Span ends = back.sources({.ends = Span::at(0)}).ends;
  if (starts == Span::at(0) && ends == Span::at(0)) return known;
  known.ends.assign(known.ends.size(), false);
  for (std::optional<StartColumn>& column : known.starts) {
    if (column && column->origin == StartColumn::Origin::declared && !back.is_implied)
      column->origin = StartColumn::Origin::read;
  }
  if (const Time first = back.sources(Bounds::live_in(Span::at(0))).starts.first;
      first != kAlways && starts == Span::at(0)) {
    known.longest = add_clamped(1, -first);
  } else if (starts != ends || starts.first != starts.last) {
    known.longest = kForever;
  }
  return started_at(std::move(known), starts);
}

TimeColumns of_node(const PlanNode& node, KnownTimes inputs) {
  if (node.time_kind() == TimeKind::timeless) return nothing_known(node);
  if (const auto* input = node.as<InputNode>()) return of_input(*input);
  if (const auto* join = node.as<JoinNode>()) return of_join(*join, inputs);
  if (node.as<UnionNode>() != nullptr) return of_union(inputs);
  if (const auto* match = node.as<MatchNode>()) {
    TimeColumns known = nothing_known(node);
    if (match->spec().rows != pattern::RowsPerMatch::one) known.longest = 1;
    return known;
  }
  if (node.kind() == "amendment") return *inputs.back();
  const Lookback back = node.lookback();
  if (back.kind == Lookback::Kind::nothing || back.kind == Lookback::Kind::follows)
    return nothing_known(node);
  if (back.kind == Lookback::Kind::merges) return of_merge(node, *inputs[0]);
  TimeColumns known = picked(*inputs[0], node, [&](std::size_t column) {
    return node.keeps_events() || node.as<ProjectNode>() != nullptr ? node.copied_from(column)
                                                                    : column;
  });
  if (const std::size_t width = inputs[0]->starts.size(); node.kind() == "read lifetime") {
    const bool is_named = node.schema()[width].name == kNamedStart;
    known.starts[width] = {is_named ? StartColumn::Origin::named : StartColumn::Origin::read};
    known.ends.back() = known.ends.size() > width + 1;
  }
  const auto* over = node.as<OverNode>();
  if (over != nullptr && over->spec().mode == OverSpec::Mode::instants) return parts_of(known);
  return of_changed_lifetimes(std::move(known), back);
}

}  // namespace

TimeColumns TimeColumns::of(const NodePtr& node) {
  if (node->time_kind() == TimeKind::timeless) return nothing_known(*node);
  std::unordered_map<const PlanNode*, TimeColumns> known;
  for (const NodePtr& each : in_order({node})) {
    std::vector<const TimeColumns*> inputs;
    for (const NodePtr& input : each->inputs()) inputs.push_back(&known.at(input.get()));
    known.emplace(each.get(), of_node(*each, inputs));
  }
  return known.at(node.get());
}

Type type_of_times(TimeKind kind) {
  return kind == TimeKind::ticks ? Type::integer : Type::timestamp;
}

}  // namespace whilst::detail
