#include "operators/join/join_node.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>
#include <set>

#include "engine/text/wording.hpp"
#include "operators/common/recent_rows.hpp"
#include "operators/join/table_join.hpp"

namespace whilst {
namespace {

/// Both sides' columns. Names say their side: always, or only where the other side has them too.
Schema joined_schema(const PlanNode& left, const PlanNode& right, bool always_qualify) {
  Schema joined;
  const auto add = [&](const PlanNode& side, const PlanNode& other, std::string_view prefix) {
    std::set<std::string> taken;
    for (const Field& field : other.schema()) taken.insert(lower_case(field.name));
    for (Field field : side.schema()) {
      if (always_qualify || taken.contains(lower_case(field.name))) field.name.insert(0, prefix);
      joined.push_back(std::move(field));
    }
  };
  add(left, right, "left.");
  add(right, left, "right.");
  return joined;
}

Lifetimes lifetimes_of(const Properties& left, const Properties& right) {
  if (left.lifetimes == Lifetimes::points || right.lifetimes == Lifetimes::points)
    return Lifetimes::points;
  if (left.is_cut_by_aggregate()) return left.lifetimes;
  if (right.is_cut_by_aggregate()) return right.lifetimes;
  const bool are_endless =
      left.lifetimes == Lifetimes::endless && right.lifetimes == left.lifetimes;
  return are_endless ? Lifetimes::endless : Lifetimes::unknown;
}

const PlanNode* first_source_of(const PlanNode* node) {
  while (!node->inputs().empty()) node = node->inputs()[0].get();
  return node;
}

/// Whether the right side is what an anti join has left of the same events, as in a semi join.
bool takes_away_leftovers(const PlanNode& join) {
  const PlanNode* right = join.inputs()[kRight].get();
  while (right->inputs().size() == 1) right = right->inputs()[0].get();
  return right->inputs().size() == 2 && first_source_of(right) == first_source_of(&join);
}

}  // namespace

JoinNode::JoinNode(const JoinKind& kind, const NodePtr& left, const NodePtr& right, Spec spec)
    : PlanNode(
          pick(kind.gives == JoinKind::Gives::parts_of_left ? left->schema()
                                                            : joined_schema(*left, *right, false),
               spec.outputs),
          {left, right}),
      kind_(&kind),
      spec_(std::move(spec)) {}

Expr JoinNode::predicate() const {
  const Schema both = joined_schema(*inputs()[kLeft], *inputs()[kRight], true);
  const auto column = [&](std::size_t position) {
    return column_ref(position, both[position].type);
  };
  std::vector<Expr> terms;
  for (std::size_t i = 0; i < spec_.keys[kLeft].size(); ++i) {
    const Expr left = column(spec_.keys[kLeft][i]);
    const Expr right = column(spec_.keys[kRight][i]);
    terms.push_back(spec_.nulls_match[i] ? not_distinct(left, right) : left == right);
  }
  for (const Expr& term : conjuncts(spec_.residual)) terms.push_back(term);
  return conjunction(terms);
}

std::string JoinNode::condition() const {
  const Schema both = joined_schema(*inputs()[kLeft], *inputs()[kRight], true);
  std::vector<std::string> keys;
  for (std::size_t i = 0; i < spec_.keys[kLeft].size(); ++i) {
    keys.push_back(fmt::format("{} {} {}", both[spec_.keys[kLeft][i]].name,
                               spec_.nulls_match[i] ? "IS NOT DISTINCT FROM" : "=",
                               both[spec_.keys[kRight][i]].name));
  }
  std::string text = keys.empty() ? "with no key" : fmt::format("on {}", fmt::join(keys, ", "));
  if (is_true(spec_.residual)) return text;
  return fmt::format("{}, checking {}", text, to_sql(spec_.residual, both));
}

std::string JoinNode::meaning() const {
  return fmt::format("{}, keys {}, columns {}, ties {}", condition(), spec_.keys, spec_.outputs,
                     spec_.ties);
}

std::string JoinNode::signature() const {
  return fmt::format("{} {} {} {} {} {}", spec_.keys[kLeft], spec_.keys[kRight],
                     members(spec_.nulls_match), spec_.outputs, spec_.ties,
                     whilst::signature(spec_.residual));
}

std::vector<std::size_t> JoinNode::on_side(Port side, std::vector<std::size_t> columns) const {
  for (std::size_t& column : columns) column -= side == kLeft ? 0 : left_width();
  return columns;
}

std::vector<std::size_t> JoinNode::ties_for(const ColumnSet& wanted) const {
  const auto of_partner = [&](std::size_t output) { return spec_.outputs[output] >= left_width(); };
  return std::ranges::any_of(members(wanted), of_partner) ? spec_.ties : std::vector<std::size_t>();
}

Needs JoinNode::needs(Port port) const {
  return Needs::by_start(on_side(port, spec_.keys[port]),
                         port == kLeft ? std::vector<std::size_t>() : on_side(port, spec_.ties));
}

Properties JoinNode::gives(std::span<const Properties> inputs) const {
  // In a pair the two sides' keys are equal, so either will do.
  std::vector<std::size_t> positions(left_width(), kDropped);
  for (std::size_t i = spec_.outputs.size(); i-- > 0;) {
    const std::size_t column = spec_.outputs[i];
    if (column < left_width()) positions[column] = i;
    for (std::size_t k = 0; gives_pairs() && k < spec_.keys[kRight].size(); ++k) {
      if (spec_.keys[kRight][k] == column) positions[spec_.keys[kLeft][k]] = i;
    }
  }
  ColumnSet aggregated;
  for (const std::size_t column : spec_.outputs) {
    aggregated.push_back(column < left_width()
                             ? inputs[kLeft].is_aggregated(column)
                             : inputs[kRight].is_aggregated(column - left_width()));
  }
  const Properties right = gives_pairs() ? inputs[kRight] : Properties();
  return {.order = kind_->order,
          .distribution = needs(kLeft).distribution.moved(positions),
          .lifetimes = lifetimes_of(inputs[kLeft], right),
          .has_overlapping_windows =
              inputs[kLeft].has_overlapping_windows || right.has_overlapping_windows,
          .aggregated = std::move(aggregated)};
}

Partitioning JoinNode::partitioning() const {
  if (spec_.keys[kLeft].empty()) return Partitioning::no_key;
  // These take a row in less time than sending it to a partition would.
  if (kind_ == &kLatestJoin || kind_ == &kLatestAntiJoin) return Partitioning::unable;
  return is_repeatable() ? Partitioning::by_key : Partitioning::user_code;
}

std::string_view JoinNode::memory_advice() const {
  if (kind_ != &kUntilJoin) return {};
  return "it holds each left event until its match comes, and many have none; `WITHIN` bounds the "
         "wait";
}

std::size_t JoinNode::filterable_as(std::size_t column) const {
  return spec_.outputs[column] < left_width() ? spec_.outputs[column] : kDropped;
}

std::optional<Warning> JoinNode::warning(std::span<const Properties> inputs) const {
  if (kind_ == &kUntilJoin && inputs[kLeft].has_endless_events() &&
      time_kind() != TimeKind::timeless) {
    return Warning{Warning::Kind::keeps_keys,
                   "an until join holds each left event until its match comes, so its state grows "
                   "with each that has none; `WITHIN` bounds the wait"};
  }
  if (kind_ == &kLatestJoin)
    return warn_of_kept_keys("latest", !spec_.keys[kLeft].empty(), kForever);
  if (!kind_->holds_live_events) return std::nullopt;
  if (std::ranges::count(inputs, Lifetimes::points, &Properties::lifetimes) == 2 &&
      !takes_away_leftovers(*this)) {
    return Warning{Warning::Kind::doubtful_result,
                   "both sides of a join or EXISTS are points, which meet only if their times are "
                   "exactly equal; lengthen one side with lasting(x, d) or latest(x, key), or use "
                   "UNTIL JOIN for the next match"};
  }
  if (kind_ == &kAntiJoin && this->inputs()[kLeft]->time_kind() == TimeKind::timeless &&
      inputs[kRight].lifetimes == Lifetimes::points) {
    return Warning{Warning::Kind::doubtful_result,
                   "a table's row has a match only at the instants of these points, and none in "
                   "between; for a match at any time, compare with SELECT key … GROUP BY key, "
                   "OVERALL(), or else lengthen the points with lasting(x, d)"};
  }
  if (std::ranges::none_of(inputs, &Properties::has_endless_events)) return std::nullopt;
  return Warning{Warning::Kind::growing_state,
                 "a join with forever(…) can never let go of those events, so its state can only "
                 "grow; lasting(…) or latest(…) would bound it"};
}

ColumnSet JoinNode::stored_columns(const ColumnSet& wanted) const {
  ColumnSet stored(left_width() + inputs()[kRight]->schema().size());
  for (const std::size_t output : members(wanted)) stored[spec_.outputs[output]] = true;
  mark_columns(spec_.residual, stored);
  return stored;
}

std::vector<ColumnSet> JoinNode::by_side(const ColumnSet& both) const {
  const auto middle = both.begin() + static_cast<std::ptrdiff_t>(left_width());
  return {ColumnSet(both.begin(), middle), ColumnSet(middle, both.end())};
}

std::vector<ColumnSet> JoinNode::reads(const ColumnSet& wanted) const {
  ColumnSet read = stored_columns(wanted);
  for (const auto& key : spec_.keys) mark(key, read);
  mark(ties_for(wanted), read);
  return by_side(read);
}

Rebuilt JoinNode::rebuild(const ColumnSet& wanted, std::span<const Rebuilt> inputs) const {
  const Rebuilt& left = inputs[kLeft];
  std::vector<std::size_t> positions = left.positions;
  for (const std::size_t position : inputs[kRight].positions) {
    positions.push_back(position == kDropped ? kDropped : position + left.node->schema().size());
  }
  Spec spec{{moved(spec_.keys[kLeft], positions), moved(spec_.keys[kRight], positions)},
            spec_.nulls_match,
            move_columns(spec_.residual, positions),
            moved(moved(members(wanted), spec_.outputs), positions),
            moved(ties_for(wanted), positions)};
  return {std::make_shared<JoinNode>(*kind_, left.node, inputs[kRight].node, std::move(spec)),
          packed_positions(wanted)};
}

JoinLayout JoinNode::layout() const {
  const ColumnSet stored = stored_columns(ColumnSet(schema().size(), true));
  const std::vector<std::size_t> positions = packed_positions(stored);
  JoinLayout layout{{}, move_columns(spec_.residual, positions), moved(spec_.outputs, positions)};
  for (const Port side : {kLeft, kRight}) {
    const std::vector<std::size_t> key = on_side(side, spec_.keys[side]);
    ColumnSet not_null = spec_.nulls_match;
    not_null.flip();
    layout.sides[side] = {key, members(by_side(stored)[side]), moved(members(not_null), key)};
  }
  for (const Field& field : schema()) layout.types.push_back(field.type);
  return layout;
}

NodePtr make_join_on_key(const JoinKind& kind, const NodePtr& left, std::vector<std::size_t> key,
                         const NodePtr& right) {
  const std::size_t width = left->schema().size();
  std::vector<std::size_t> right_key(key.size());
  std::iota(right_key.begin(), right_key.end(), width);
  const std::vector<bool> nulls_match(key.size(), true);
  return std::make_shared<JoinNode>(
      kind, left, right,
      JoinNode::Spec{
          {std::move(key), right_key}, nulls_match, true, members(ColumnSet(width, true)), {}});
}

std::unique_ptr<Operator> JoinNode::make_operator(const OperatorContext& context) const {
  std::unique_ptr<Operator> join = kind_->make_operator(layout(), context);
  if (time_kind() != TimeKind::timeless || !kind_->holds_live_events) return join;
  return make_table_join(std::move(join), !gives_pairs(), 0, context);
}

}  // namespace whilst
