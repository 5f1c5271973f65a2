#include "operators/aggregate/aggregate_node.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>

namespace whilst {

namespace {

Schema schema_of(const Schema& input, const AggregateNode::Spec& spec) {
  Schema schema = pick(input, spec.key);
  for (const AggregateCall& call : spec.calls)
    schema.push_back({describe(call, input), call.result});
  return schema;
}

}  // namespace

AggregateNode::AggregateNode(const NodePtr& input, Spec spec)
    : PlanNode(schema_of(input->schema(), spec), {input}), spec_(std::move(spec)) {}

std::string AggregateNode::meaning() const {
  std::vector<std::size_t> results(spec_.calls.size());
  std::iota(results.begin(), results.end(), spec_.key.size());
  return fmt::format("over {}{}{}", spec_.window.description,
                     column_list(" by ", inputs()[0]->schema(), spec_.key),
                     column_list(": ", schema(), results));
}

std::string AggregateNode::signature() const {
  std::string text = fmt::format("{} {} {} {}", spec_.window.description, spec_.key, spec_.ties,
                                 spec_.always_answers);
  for (const AggregateCall& call : spec_.calls) text += whilst::signature(call);
  return text;
}

Needs AggregateNode::needs(Port /*port*/) const {
  Needs needed = Needs::by_start(spec_.key, spec_.ties);
  if (!spec_.window.by_start) needed.order = Order::none;
  return needed;
}

Properties AggregateNode::gives(std::span<const Properties> /*inputs*/) const {
  std::vector<std::size_t> key(spec_.key.size());
  std::iota(key.begin(), key.end(), 0);
  ColumnSet aggregated(key.size());
  aggregated.resize(schema().size(), true);
  Properties given{.distribution = Needs::by_start(key).distribution};
  if (time_kind() == TimeKind::timeless) return given;
  given.lifetimes = window().is_default ? Lifetimes::spans : Lifetimes::windows;
  given.has_overlapping_windows = window().series && window().series->overlap();
  given.aggregated = std::move(aggregated);
  return given;
}

std::optional<Warning> AggregateNode::warning(std::span<const Properties> inputs) const {
  if (window().warning && window().warning->kind == Warning::Kind::keeps_keys && key().empty())
    return std::nullopt;
  if (!window().is_default || window().warning) return window().warning;
  if (inputs[0].has_overlapping_windows && inputs[0].lifetimes == Lifetimes::windows) {
    return Warning{
        Warning::Kind::doubtful_result,
        "with no window, an aggregate covers what is live at each instant, and these HOP "
        "windows overlap, so it mixes several, and counts an event once for each; GROUP BY "
        "start_time() to keep them apart, or end it with SNAPSHOT() if that is meant"};
  }
  if (inputs[0].lifetimes != Lifetimes::points || window().is_meant_for_points) return std::nullopt;
  return Warning{Warning::Kind::doubtful_result,
                 "with no window, an aggregate covers what is live at each instant, and these are "
                 "points, so it sees one instant at a time; end GROUP BY with TUMBLE(size) or "
                 "OVERALL(), or with SNAPSHOT() if that is meant"};
}

Partitioning AggregateNode::partitioning() const {
  if (spec_.key.empty()) return Partitioning::no_key;
  if (!spec_.window.by_start) return Partitioning::unable;
  return runs_user_code() ? Partitioning::user_code : Partitioning::by_key;
}

bool AggregateNode::runs_user_code() const {
  return std::ranges::any_of(spec_.calls,
                             [](const AggregateCall& call) { return call.function->is_user_code; });
}

bool AggregateNode::can_fail() const {
  return std::ranges::any_of(spec_.calls, &AggregateCall::can_overflow);
}

ColumnSet AggregateNode::kept(ColumnSet wanted) const {
  const std::size_t key_width = spec_.key.size();
  for (std::size_t i = 0; i < wanted.size(); ++i) {
    if (i < key_width || spec_.calls[i - key_width].can_overflow()) wanted[i] = true;
  }
  return wanted;
}

ColumnSet AggregateNode::arguments(const ColumnSet& kept) const {
  ColumnSet read(inputs()[0]->schema().size());
  for (std::size_t i = 0; i < spec_.calls.size(); ++i) {
    if (kept[spec_.key.size() + i]) mark(spec_.calls[i].columns, read);
  }
  return read;
}

std::vector<ColumnSet> AggregateNode::reads(const ColumnSet& wanted) const {
  ColumnSet read = arguments(kept(wanted));
  mark(spec_.key, read);
  mark(spec_.ties, read);
  return {read};
}

Rebuilt AggregateNode::rebuild(const ColumnSet& wanted, std::span<const Rebuilt> inputs) const {
  const ColumnSet set = kept(wanted);
  const std::vector<std::size_t>& positions = inputs[0].positions;
  Spec spec{spec_.window,
            {},
            moved(spec_.key, positions),
            moved(spec_.ties, positions),
            spec_.always_answers};
  for (std::size_t i = 0; i < spec_.calls.size(); ++i) {
    if (set[spec_.key.size() + i])
      spec.calls.emplace_back(spec_.calls[i]).columns = moved(spec_.calls[i].columns, positions);
  }
  return {std::make_shared<AggregateNode>(inputs[0].node, std::move(spec)), packed_positions(set)};
}

std::unique_ptr<Operator> AggregateNode::make_operator(const OperatorContext& context) const {
  const ColumnSet stored = arguments(ColumnSet(schema().size(), true));
  AggregateLayout layout;
  layout.rows.key = spec_.key;
  layout.rows.stored = members(stored);
  layout.stored = pick(inputs()[0]->schema(), layout.rows.stored);
  layout.calls = spec_.calls;
  layout.always_answers = spec_.always_answers;
  for (AggregateCall& call : layout.calls)
    call.columns = moved(call.columns, packed_positions(stored));
  return spec_.window.make(layout, context);
}

}  // namespace whilst
