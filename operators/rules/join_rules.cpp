#include "operators/rules/join_rules.hpp"

#include <algorithm>
#include <numeric>
#include <set>

#include "operators/basic/filter.hpp"
#include "operators/basic/project.hpp"
#include "operators/join/comparison.hpp"

namespace whilst {
namespace {

const JoinNode* as_safe_join(const NodePtr& node) {
  const auto* join = node->as<JoinNode>();
  return join != nullptr && !join->can_fail() && join->is_repeatable() ? join : nullptr;
}

const JoinNode* as_safe_inner_join(const NodePtr& node) {
  const JoinNode* join = as_safe_join(node);
  return join != nullptr && &join->join_kind() == &kInnerJoin ? join : nullptr;
}

std::set<std::string> signatures_of_terms(const Expr& predicate) {
  std::set<std::string> all;
  for (const Expr& term : conjuncts(predicate)) all.insert(signature(term));
  return all;
}

/// Nothing unless it is an OR whose branches share a term.
std::optional<Expr> factored(const Expr& term) {
  if (!is_call_of(term, "OR")) return std::nullopt;
  const std::vector<Expr>& branches = term.node().args;
  std::set<std::string> shared = signatures_of_terms(branches[0]);
  for (const Expr& branch : branches) {
    const std::set<std::string> own = signatures_of_terms(branch);
    std::erase_if(shared, [&](const std::string& each) { return !own.contains(each); });
  }
  if (shared.empty()) return std::nullopt;
  const auto is_shared = [&](const Expr& part) { return shared.contains(signature(part)); };
  std::vector<Expr> rests;
  for (const Expr& branch : branches) {
    std::vector<Expr> own = conjuncts(branch);
    std::erase_if(own, is_shared);
    rests.push_back(conjunction(own));
  }
  std::vector<Expr> terms = conjuncts(branches[0]);
  std::erase_if(terms, std::not_fn(is_shared));
  terms.push_back(call("OR", rests));
  return conjunction(terms);
}

/// Two inner joins, in terms of the columns of their three inputs side by side.
class ThreeWayJoin {
 public:
  /// `between` may be null.
  ThreeWayJoin(const JoinNode& upper, const ProjectNode* between, const JoinNode& lower)
      : inputs_{lower.inputs()[kLeft], lower.inputs()[kRight], upper.inputs()[kRight]} {
    for (std::size_t input = 0; input < inputs_.size(); ++input)
      input_of_.insert(input_of_.end(), inputs_[input]->schema().size(), input);
    const std::size_t left_width = upper.inputs()[kLeft]->schema().size();
    const auto column = [&](std::size_t position, Type type) {
      if (position >= left_width) return column_ref(position - left_width + first_of(2), type);
      return move_columns(
          between != nullptr ? between->items().at(position) : column_ref(position, type),
          lower.spec().outputs);
    };
    terms_ =
        conjuncts(lower.predicate() && replace_columns(upper.predicate(), [&](const ExprNode& c) {
                    return column(c.position, c.type);
                  }));
    for (const Field& field : upper.schema())
      items_.add(field.name, column(upper.spec().outputs[items_.size()], field.type));
  }

  /// Joins that input with the third, and then the other. Null unless the first of those has a key.
  NodePtr beginning_with(std::size_t first) const {
    const std::size_t last = 1 - first;
    std::vector<std::size_t> positions(input_of_.size());
    std::size_t width = 0;
    for (const std::size_t input : {first, std::size_t{2}, last}) {
      std::size_t* const next = positions.data() + first_of(input);
      std::iota(next, next + width_of(input), width);
      width += width_of(input);
    }
    std::vector<Expr> early;
    std::vector<Expr> late;
    const auto is_of_last = [&](const Expr& part) {
      return is_column(part) && input_of_[part.node().position] == last;
    };
    for (const Expr& term : terms_)
      (any_part(term, is_of_last) ? late : early).push_back(move_columns(term, positions));
    const NodePtr pairs = make_join(kInnerJoin, inputs_[first], inputs_[2], conjunction(early),
                                    members(ColumnSet(width - width_of(last), true)));
    if (pairs->as<JoinNode>()->spec().keys[kLeft].empty()) return nullptr;
    return make_project(make_join(kInnerJoin, pairs, inputs_[last], conjunction(late), positions),
                        items_);
  }

 private:
  std::size_t width_of(std::size_t input) const { return inputs_[input]->schema().size(); }
  std::size_t first_of(std::size_t input) const {
    return static_cast<std::size_t>(std::ranges::lower_bound(input_of_, input) - input_of_.begin());
  }

  std::array<NodePtr, 3> inputs_;
  std::vector<std::size_t> input_of_;  // By column.
  std::vector<Expr> terms_;
  Row items_;
};

/// Whether that is certain, and not only what an input has said.
bool gives_whole_points(const PlanNode& node) {
  if (node.kept_where() || node.keeps_events()) return gives_whole_points(*node.inputs()[0]);
  return node.kind() == "lasting" &&
         node.gives(std::array{Properties()}).lifetimes == Lifetimes::points;
}

}  // namespace

NodePtr join_points_with_latest(const NodePtr& node) {
  const auto* join = node->as<JoinNode>();
  if (join == nullptr || !is_true(join->spec().residual)) return nullptr;
  const bool is_inner = &join->join_kind() == &kInnerJoin;
  const NodePtr& left = join->inputs()[kLeft];
  const PlanNode& latest = *join->inputs()[kRight];
  if ((!is_inner && &join->join_kind() != &kAntiJoin) || latest.kind() != "latest" ||
      latest.lookback().within != kForever || !gives_whole_points(*left))
    return nullptr;
  const Needs order = latest.needs(0);
  if (!std::ranges::is_permutation(order.distribution.key, join->needs(kRight).distribution.key))
    return nullptr;
  JoinNode::Spec spec = join->spec();
  for (const std::size_t tie : order.ties) {
    if (is_inner) spec.ties.push_back(left->schema().size() + tie);
  }
  return std::make_shared<JoinNode>(is_inner ? kLatestJoin : kLatestAntiJoin, left,
                                    latest.inputs()[0], std::move(spec));
}

NodePtr factor_join_condition(const NodePtr& node) {
  const JoinNode* join = as_safe_join(node);
  if (join == nullptr ||
      std::ranges::none_of(conjuncts(join->spec().residual),
                           [](const Expr& term) { return factored(term).has_value(); }))
    return nullptr;
  std::vector<Expr> terms;
  for (const Expr& term : conjuncts(join->predicate()))
    terms.push_back(factored(term).value_or(term));
  return make_join(join->join_kind(), join->inputs()[kLeft], join->inputs()[kRight],
                   conjunction(terms), join->spec().outputs, join->spec().ties);
}

NodePtr screen_failing_filter(const NodePtr& node) {
  const auto* filter = node->as<FilterNode>();
  if (filter == nullptr || !filter->can_fail() || !filter->is_repeatable() || filter->is_screened())
    return nullptr;
  const NodePtr& input = node->inputs()[0];
  const auto* between = input->as<ProjectNode>();
  const JoinNode* join = as_safe_inner_join(between != nullptr ? input->inputs()[0] : input);
  if (join == nullptr || input->can_fail()) return nullptr;
  std::vector<Expr> screens;
  for (const Expr& term : conjuncts(filter->predicate())) {
    if (is_comparison(term) && std::ranges::none_of(term.node().args, is_literal))
      screens.push_back(may_hold(term));
  }
  if (screens.empty()) return nullptr;
  return std::make_shared<FilterNode>(make_filter(input, conjunction(screens)), filter->predicate(),
                                      true);
}

NodePtr key_anti_join_by_left_condition(const NodePtr& node) {
  const JoinNode* join = as_safe_join(node);
  if (join == nullptr || &join->join_kind() != &kAntiJoin) return nullptr;
  const std::size_t width = node->inputs()[kLeft]->schema().size();
  if (sides_read(join->spec().residual, width) != Reads::left) return nullptr;
  const auto with_condition = [](const NodePtr& side, const Expr& value) {
    Row items = columns_of(side->schema());
    items.add("condition", value);
    return make_project(side, std::move(items));
  };
  JoinNode::Spec spec = join->spec();
  const NodePtr left = with_condition(node->inputs()[kLeft], std::exchange(spec.residual, true));
  const NodePtr right = with_condition(node->inputs()[kRight], true);
  for (std::size_t& column : spec.keys[kRight]) ++column;
  spec.keys[kLeft].push_back(width);
  spec.keys[kRight].push_back(width + right->schema().size());
  spec.nulls_match.push_back(false);
  return std::make_shared<JoinNode>(kAntiJoin, left, right, std::move(spec));
}

NodePtr put_off_cross_product(const NodePtr& node) {
  constexpr std::size_t kLargestItem = 100;
  const JoinNode* upper = as_safe_inner_join(node);
  if (upper == nullptr || upper->spec().keys[kLeft].empty()) return nullptr;
  const NodePtr& left = node->inputs()[kLeft];
  const auto* between = left->as<ProjectNode>();
  const auto may_move = [](const Row::Item& item) {
    return !item.value.node().can_fail && item.value.node().size <= kLargestItem;
  };
  if (between != nullptr && !std::ranges::all_of(between->items(), may_move)) return nullptr;
  const JoinNode* lower = as_safe_inner_join(between != nullptr ? left->inputs()[0] : left);
  if (lower == nullptr || !lower->spec().keys[kLeft].empty()) return nullptr;
  const ThreeWayJoin all(*upper, between, *lower);
  const NodePtr left_first = all.beginning_with(kLeft);
  return left_first != nullptr ? left_first : all.beginning_with(kRight);
}

}  // namespace whilst
