#include "adapters/connectors/columns/pruning.hpp"

#include <algorithm>

namespace whilst {
namespace {

/// Null unless there is just one.
template <class Test>
const PlannedNode* only_node(const PlannedQuery& plan, Test test) {
  const auto found = std::ranges::find_if(plan.nodes, test);
  return std::ranges::count_if(plan.nodes, test) == 1 ? &*found : nullptr;
}

// In these two, `sources` has for each column the input's that it repeats, or kDropped.
void add_known_terms(const Expr& condition, std::span<const std::size_t> sources,
                     std::vector<Expr>& terms) {
  const auto is_unknown = [&](const Expr& part) {
    return is_column(part) && sources[part.node().position] == kDropped;
  };
  for (const Expr& term : conjuncts(condition)) {
    if (!term.node().can_fail && is_pure(term) && !any_part(term, is_unknown))
      terms.push_back(move_columns(term, sources));
  }
}

std::vector<std::size_t> copied_by(const PlanNode& node, std::span<const std::size_t> sources) {
  std::vector<std::size_t> own(node.schema().size(), kDropped);
  for (std::size_t i = 0; i < own.size(); ++i) {
    if (node.copied_from(i) != kDropped) own[i] = sources[node.copied_from(i)];
  }
  return own;
}

/// For `column op value`.
bool may_compare(std::string_view op, const ValueRange& range, const Expr& value) {
  const Expr least = range.least;
  const Expr greatest = range.greatest;
  if (op == "=") return !is_true(least > value) && !is_true(greatest < value);
  if (op == "<") return !is_true(least >= value);
  if (op == "<=") return !is_true(least > value);
  if (op == ">") return !is_true(greatest <= value);
  return op != ">=" || !is_true(greatest < value);
}

}  // namespace

Expr condition_on_input(const PlannedQuery& plan, std::size_t input) {
  const auto is_input = [](std::string_view name) {
    return [name](const PlannedNode& each) {
      return each.node->as<InputNode>() != nullptr &&
             each.node->as<InputNode>()->spec().name == name;
    };
  };
  const PlannedNode* next = only_node(plan, is_input(plan.inputs[input].name));
  // The span of `observed()` is that of all the events.
  if (next == nullptr || std::ranges::any_of(plan.nodes, is_input(kObservedInput))) return true;
  const std::size_t start = plan.inputs[input].schema.size();
  std::vector<std::size_t> sources = next->node->as<InputNode>()->columns();
  std::ranges::replace(sources, start, kDropped);
  std::vector<Expr> terms;
  const auto reads_last = [&](const PlannedNode& each) {
    return std::ranges::count(each.inputs, static_cast<std::size_t>(next - plan.nodes.data())) > 0;
  };
  while ((next = only_node(plan, reads_last)) != nullptr) {
    const PlanNode& node = *next->node;
    if (const std::optional<Expr> condition = node.kept_where()) {
      add_known_terms(*condition, sources, terms);
      if (node.can_fail() || !node.is_repeatable()) break;
    } else if (node.adds_start()) {
      sources.push_back(start);
      sources.resize(node.schema().size(), kDropped);
    } else if (node.keeps_events() && node.is_repeatable() && !node.sorts()) {
      sources = copied_by(node, sources);
    } else {
      break;
    }
  }
  return conjunction(terms);
}

bool may_hold_in(const Expr& condition, std::span<const ValueRange> ranges) {
  const auto varies = [&](const Expr& part) {
    return is_column(part) && !ranges[part.node().position].is_constant;
  };
  if (!any_part(condition, varies)) {
    const Expr value = replace_columns(
        condition, [&](const ExprNode& column) { return ranges[column.position].least; });
    return !is_literal(value) || is_true(value);
  }
  const std::span args = condition.node().args;
  const auto may_hold = [&](const Expr& part) { return may_hold_in(part, ranges); };
  if (is_call_of(condition, "AND")) return std::ranges::all_of(args, may_hold);
  if (is_call_of(condition, "OR")) return std::ranges::any_of(args, may_hold);
  if (args.empty()) return true;
  std::string op = condition.node().function->name;
  if (args.size() == 2 && is_literal(args[0]) && is_column(args[1])) {
    if (op[0] == '<' || op[0] == '>') op[0] = op[0] == '<' ? '>' : '<';
    return may_compare(op, ranges[args[1].node().position], args[0]);
  }
  if (!is_column(args[0]) || !std::ranges::all_of(args.subspan(1), is_literal)) return true;
  const ValueRange& range = ranges[args[0].node().position];
  if (op == "IS NULL") return range.may_have_nulls;
  return args.size() == 1 || std::ranges::any_of(args.subspan(1), [&](const Expr& value) {
           return may_compare(op == "IN" ? "=" : op, range, value);
         });
}

}  // namespace whilst
