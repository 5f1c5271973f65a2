#include "operators/join/join_node.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "engine/text/wording.hpp"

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

std::vector<std::size_t> moved(std::span<const std::size_t> columns,
                               std::span<const std::size_t> positions) {
  std::vector<std::size_t> result;
  for (const std::size_t column : columns) result.push_back(positions[column]);
  return result;
}

}  // namespace

JoinNode::JoinNode(const JoinKind& kind, const NodePtr& left, const NodePtr& right, Spec spec)
    : PlanNode(pick(kind.gives_pairs ? joined_schema(*left, *right, false) : left->schema(),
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
    terms.push_back(column(spec_.keys[kLeft][i]) == column(spec_.keys[kRight][i]));
  }
  for (const Expr& term : conjuncts(spec_.residual)) terms.push_back(term);
  return conjunction(terms);
}

std::string JoinNode::detail() const {
  const Schema both = joined_schema(*inputs()[kLeft], *inputs()[kRight], true);
  std::vector<std::string> keys;
  for (std::size_t i = 0; i < spec_.keys[kLeft].size(); ++i) {
    keys.push_back(
        fmt::format("{} = {}", both[spec_.keys[kLeft][i]].name, both[spec_.keys[kRight][i]].name));
  }
  std::string text = keys.empty() ? "with no key" : fmt::format("on {}", fmt::join(keys, ", "));
  if (is_true(spec_.residual)) return text;
  return fmt::format("{}, checking {}", text, to_sql(spec_.residual, both));
}

std::string JoinNode::signature() const {
  return fmt::format("{};{};{};{}", fmt::join(spec_.keys[kLeft], ","),
                     fmt::join(spec_.keys[kRight], ","), fmt::join(spec_.outputs, ","),
                     whilst::signature(spec_.residual));
}

std::vector<std::size_t> JoinNode::key_of(Port side) const {
  std::vector<std::size_t> key = spec_.keys[side];
  for (std::size_t& column : key) column -= side == kLeft ? 0 : left_width();
  return key;
}

Properties JoinNode::needs(Port port) const {
  const bool keyed = !spec_.keys[port].empty();
  return {Order::by_start,
          {keyed ? Distribution::Kind::by_key : Distribution::Kind::single, key_of(port)}};
}

Properties JoinNode::gives(std::span<const Properties> /*inputs*/) const {
  // In a result the two sides' keys are equal, so either will do.
  std::vector<std::size_t> positions(left_width(), kDropped);
  for (std::size_t i = spec_.outputs.size(); i-- > 0;) {
    const std::size_t column = spec_.outputs[i];
    if (column < left_width()) positions[column] = i;
    for (std::size_t k = 0; k < spec_.keys[kRight].size(); ++k) {
      if (spec_.keys[kRight][k] == column) positions[spec_.keys[kLeft][k]] = i;
    }
  }
  return {kind_->order, needs(kLeft).distribution.moved(positions)};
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
  for (const auto& key : spec_.keys) {
    for (const std::size_t column : key) read[column] = true;
  }
  return by_side(read);
}

Rebuilt JoinNode::rebuild(const ColumnSet& wanted, std::span<const Rebuilt> inputs) const {
  const Rebuilt& left = inputs[kLeft];
  std::vector<std::size_t> positions = left.positions;
  for (const std::size_t position : inputs[kRight].positions) {
    positions.push_back(position == kDropped ? kDropped : position + left.node->schema().size());
  }
  Spec spec{{moved(spec_.keys[kLeft], positions), moved(spec_.keys[kRight], positions)},
            move_columns(spec_.residual, positions),
            moved(moved(members(wanted), spec_.outputs), positions)};
  return {std::make_shared<JoinNode>(*kind_, left.node, inputs[kRight].node, std::move(spec)),
          packed_positions(wanted)};
}

std::unique_ptr<Operator> JoinNode::make_operator(const OperatorContext& context) const {
  const ColumnSet stored = stored_columns(ColumnSet(schema().size(), true));
  const std::vector<std::size_t> positions = packed_positions(stored);
  JoinLayout layout{{}, move_columns(spec_.residual, positions), moved(spec_.outputs, positions)};
  for (const Port side : {kLeft, kRight}) {
    layout.sides[side] = {key_of(side), members(by_side(stored)[side])};
  }
  return kind_->make_operator(std::move(layout), context);
}

}  // namespace whilst
