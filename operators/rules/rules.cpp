#include "operators/rules/rules.hpp"

#include <array>
#include <optional>

#include "operators/aggregate/aggregate_node.hpp"
#include "operators/basic/filter.hpp"
#include "operators/basic/project.hpp"
#include "operators/basic/union.hpp"
#include "operators/join/join_node.hpp"
#include "operators/join/shared_index.hpp"
#include "operators/over/over_node.hpp"
#include "operators/rules/bridge_restarts.hpp"
#include "operators/rules/join_rules.hpp"

namespace whilst {
namespace {

/// A node of one type directly over a node of another, where neither can fail.
template <class Upper, class Lower>
struct Stack {
  explicit Stack(const NodePtr& node)
      : upper(node->as<Upper>()), lower(node->inputs()[0]->as<Lower>()) {}

  explicit operator bool() const {
    return upper != nullptr && lower != nullptr && !upper->can_fail() && !lower->can_fail();
  }
  const NodePtr& below() const { return lower->inputs()[0]; }

  const Upper* upper;
  const Lower* lower;
};

/// `expr` with the projection's items in the place of its columns, unless that makes it much
/// larger.
std::optional<Expr> inlined(const Expr& expr, const ProjectNode& project) {
  constexpr std::size_t kMostGrowth = 100;
  std::size_t growth = 0;
  whilst::visit(expr, [&](const Expr& part) {
    if (is_column(part)) growth += project.items().at(part.node().position).node().size - 1;
  });
  if (growth > kMostGrowth || expr.node().size + growth > kMaxExprSize ||
      expr.node().depth + growth > kMaxExprDepth) {
    return std::nullopt;
  }
  return replace_columns(expr, [&](const ExprNode& c) { return project.items().at(c.position); });
}

NodePtr drop_idle_project(const NodePtr& node) {
  const auto* project = node->as<ProjectNode>();
  if (project == nullptr || node->schema() != node->inputs()[0]->schema()) return nullptr;
  for (std::size_t i = 0; i < project->items().size(); ++i) {
    const Expr& item = project->items().at(i);
    if (!is_column(item) || item.node().position != i) return nullptr;
  }
  return node->inputs()[0];
}

NodePtr merge_projects(const NodePtr& node) {
  const Stack<ProjectNode, ProjectNode> stack(node);
  if (!stack) return nullptr;
  Row items;
  for (const Row::Item& item : stack.upper->items()) {
    const std::optional<Expr> value = inlined(item.value, *stack.lower);
    if (!value) return nullptr;
    items.add(item.name, *value);
  }
  return make_project(stack.below(), std::move(items));
}

template <class Upper>
NodePtr push_into_union(const NodePtr& node) {
  const Stack<Upper, UnionNode> stack(node);
  if (!stack) return nullptr;
  std::vector<NodePtr> parts;
  for (const NodePtr& part : stack.lower->inputs()) parts.push_back(node->with_inputs({&part, 1}));
  return make_union(parts);
}

NodePtr push_filter_below_project(const NodePtr& node) {
  const Stack<FilterNode, ProjectNode> stack(node);
  const auto predicate = stack ? inlined(stack.upper->predicate(), *stack.lower) : std::nullopt;
  if (!predicate) return nullptr;
  return make_project(make_filter(stack.below(), *predicate), stack.lower->items());
}

/// Where the filter has an equality between the sides, the join gains a key.
NodePtr push_filter_into_inner_join(const NodePtr& node) {
  const Stack<FilterNode, JoinNode> stack(node);
  if (!stack || stack.lower->join_kind().gives != JoinKind::Gives::pairs) return nullptr;
  const JoinNode& join = *stack.lower;
  const Expr predicate = move_columns(stack.upper->predicate(), join.spec().outputs);
  return make_join(join.join_kind(), join.inputs()[kLeft], join.inputs()[kRight],
                   join.predicate() && predicate, join.spec().outputs);
}

/// The terms that read only columns which the node says can be filtered first.
NodePtr push_filter_below_node(const NodePtr& node) {
  const Stack<FilterNode, PlanNode> stack(node);
  if (!stack) return nullptr;
  std::vector<std::size_t> positions;
  while (positions.size() < node->schema().size())
    positions.push_back(stack.lower->filterable_as(positions.size()));
  const auto is_stuck = [&](const Expr& part) {
    return is_column(part) && positions[part.node().position] == kDropped;
  };

  std::vector<Expr> below;
  std::vector<Expr> above;
  for (const Expr& term : conjuncts(stack.upper->predicate())) {
    (is_literal(term) || any_part(term, is_stuck) ? above : below).push_back(term);
  }
  if (below.empty()) return nullptr;
  std::vector<NodePtr> inputs = stack.lower->inputs();
  inputs[0] = make_filter(inputs[0], move_columns(conjunction(below), positions));
  return make_filter(stack.lower->with_inputs(inputs), conjunction(above));
}

/// A condition on one side alone filters that side. Not so on the left of any but an
/// inner join, where an event that fails it matches nothing, and so is a result.
NodePtr push_conditions_below_join(const NodePtr& node) {
  const auto* join = node->as<JoinNode>();
  if (join == nullptr || join->can_fail()) return nullptr;
  const std::size_t left_width = join->inputs()[kLeft]->schema().size();
  std::vector<Expr> left;
  std::vector<Expr> right;
  std::vector<Expr> rest;
  for (const Expr& term : conjuncts(join->spec().residual)) {
    const Reads reads = sides_read(term, left_width);
    if (reads == Reads::right) {
      right.push_back(on_right_side(term, left_width));
    } else {
      (reads == Reads::left && join->join_kind().gives == JoinKind::Gives::pairs ? left : rest)
          .push_back(term);
    }
  }
  if (left.empty() && right.empty()) return nullptr;
  JoinNode::Spec spec = join->spec();
  spec.residual = conjunction(rest);
  return std::make_shared<JoinNode>(join->join_kind(),
                                    make_filter(join->inputs()[kLeft], conjunction(left)),
                                    make_filter(join->inputs()[kRight], conjunction(right)), spec);
}

/// The rows of a table all have one lifetime, so there is nothing to sort, and none to keep.
NodePtr total_table_as_it_comes(const NodePtr& node) {
  if (node->inputs()[0]->time_kind() != TimeKind::timeless) return nullptr;
  AggregateNode::Spec spec;
  if (const auto* aggregate = node->as<AggregateNode>()) {
    spec = aggregate->spec();
    if (!spec.window.by_start || spec.window.empties != WindowPlan::Empties::spans ||
        !spec.ties.empty() || aggregate->runs_user_code())
      return nullptr;
  } else if (node->kind() == "distinct") {
    spec.window.description = "snapshots";
    spec.key = members(ColumnSet(node->schema().size(), true));
  } else {
    return nullptr;
  }
  spec.window.by_start = false;
  spec.window.make = make_overall;
  return std::make_shared<AggregateNode>(node->inputs()[0], std::move(spec));
}

/// A filter on a rank lets the operator keep only so many rows in order.
NodePtr bound_rank(const NodePtr& node) {
  const Stack<FilterNode, OverNode> stack(node);
  if (!stack || stack.lower->spec().top ||
      !std::ranges::all_of(stack.lower->spec().calls, &OverCall::is_rank))
    return nullptr;
  OverSpec spec = stack.lower->spec();
  std::size_t column = stack.below()->schema().size();
  for (const OverCall& call : spec.calls) {
    const Expr rank = column_ref(column++, Type::integer);
    for (const Expr& term : conjuncts(stack.upper->predicate())) {
      spec.top = top_of(term, rank, call.kind);
      if (!spec.top || spec.top->last == INT64_MAX) continue;
      return make_filter(std::make_shared<OverNode>(stack.below(), spec), stack.upper->predicate());
    }
  }
  return nullptr;
}

/// So many of the first. A new rule goes last.
constexpr std::size_t kRulesOfKeyGroups = 8;
constexpr std::array kRules = {
    Rule{"drop an idle projection", drop_idle_project, false},
    Rule{"merge projections", merge_projects},
    Rule{"push a projection into a union", push_into_union<ProjectNode>},
    Rule{"push a filter into a union", push_into_union<FilterNode>},
    Rule{"push a filter below a projection", push_filter_below_project},
    Rule{"push a filter into an inner join", push_filter_into_inner_join},
    Rule{"push a filter below an operator", push_filter_below_node, true, true},
    Rule{"push conditions below a join", push_conditions_below_join, false},
    Rule{"factor a join's condition", factor_join_condition, false},
    Rule{"key an anti join by a left condition", key_anti_join_by_left_condition, false},
    Rule{"put off a cross product", put_off_cross_product},
    Rule{"total a table as it comes", total_table_as_it_comes, false},
    Rule{"screen a filter that can fail", screen_failing_filter},
    Rule{"bound a rank", bound_rank},
    Rule{"join points with the latest", join_points_with_latest, false, true},
};

}  // namespace

std::vector<std::string> rules_after_key_groups() {
  std::vector<std::string> names;
  for (const Rule& rule : std::span(kRules).subspan(kRulesOfKeyGroups))
    names.emplace_back(rule.name);
  return names;
}

Optimizer optimizer() {
  return {kRules, "share the indexes of joins", share_join_indexes, bridge_restarts};
}

}  // namespace whilst
