// Turns the stand-ins of subqueries into joins.

#include "operators/builder/subqueries.hpp"

#include "engine/expr/evaluate.hpp"
#include "engine/plan/rewrite.hpp"
#include "operators/basic/project.hpp"
#include "operators/basic/union.hpp"
#include "operators/join/comparison.hpp"
#include "operators/join/join_node.hpp"
#include "operators/lifetime/stitch.hpp"

namespace whilst::detail {
namespace {

bool is_emptiness(const Expr& term) { return is_call_of(term, kIsEmpty); }

/// Whether the term says that some streams are not all empty.
bool is_presence(const Expr& term) {
  return is_call_of(term, "NOT") &&
         std::ranges::all_of(conjuncts(term.node().args[0]), is_emptiness);
}

/// The subquery's plan, with the distinct values that the rows have in the place of its domain.
NodePtr over_domain(RowScope& rows, const Expr& call) {
  const StreamState& stream = attachment_of<SubqueryRows>(call).rows.stream;
  const std::span<const Expr> values = std::span(call.node().args).subspan(1);
  if (values.empty()) return stream.node;
  const std::vector<std::size_t> columns = rows.columns(values);
  NodePtr domain = make_distinct(select_columns(rows.node(), columns));
  const auto inner_join = [](const NodePtr& left, auto sides, const auto& outputs) {
    return make_join(kInnerJoin, left, sides[0].node, sides[0].predicate, outputs);
  };
  return transform({stream.node}, [&](const NodePtr& node, const PlanNode& original) {
    if (&original == stream.domain().get()) return domain;
    const auto* join = node->as<JoinNode>();
    if (join == nullptr || &join->join_kind() != &kInnerJoin || join->inputs()[kLeft] != domain)
      return node;
    return join_to_left(domain, {{join->inputs()[kRight], join->predicate()}}, join->spec().outputs,
                        inner_join);
  })[0];
}

/// Each subquery as the right side of a join with `rows.node()`, which may gain columns first.
/// `more` is a further term, which may read the subquery's row.
std::vector<SemiJoinSide> sides_of(RowScope& rows, std::span<const Expr> calls,
                                   const Expr& more = true) {
  std::vector<SemiJoinSide> sides;
  rows.prepare({&more, 1});
  for (const Expr& call : calls) rows.prepare(call.node().args);
  rows.meet_others();
  for (const Expr& call : calls) sides.push_back({over_domain(rows, call), true});
  for (std::size_t i = 0; i < calls.size(); ++i) {
    const auto& subquery = attachment_of<SubqueryRows>(calls[i]);
    const StreamState& right = subquery.rows.stream;
    for (const Grouping& group :
         std::span(right.groups).first(right.groups.size() - subquery.groupings)) {
      if (!rows.stream().is_in(group.id)) refuse_ungrouped_left();
    }
    RowPositions of_right;
    of_right.place(subquery.rows, rows.node()->schema().size());
    const auto resolve = [&](const Expr& part) -> std::optional<Expr> {
      const RowId row = part.node().row;
      if (is_column(part) && (row == subquery.rows.id || right.is_in(row)))
        return of_right.resolve(part.node());
      if (is_column(part) || is_stand_in(part)) return rows.resolve({&part, 1})[0];
      return std::nullopt;
    };
    std::vector<Expr> terms = same_group(rows.stream(), rows.positions(), right, of_right);
    terms.push_back(replace_parts(calls[i].node().args[0], resolve));
    if (!is_true(more)) terms.push_back(replace_parts(more, resolve));
    sides[i].predicate = conjunction(terms);
  }
  return sides;
}

NodePtr with_columns(const NodePtr& node, const Row& more) {
  return make_project(node, side_by_side(columns_of(node->schema()), more));
}

void add_emptiness(RowScope& rows, const Expr& call) {
  const SemiJoinSide side = sides_of(rows, {&call, 1})[0];
  const std::size_t width = rows.node()->schema().size();
  const std::vector<std::size_t> all = positions_from(0, width);
  const std::array parts{
      with_columns(without_matches(rows.node(), side, all), {{"is_empty", true}}),
      with_columns(with_matches(rows.node(), {side}, all), {{"is_empty", false}})};
  rows.continue_with(make_union(parts), true);
  rows.define(call, column_ref(width, Type::boolean));
}

Column value_of_one_row(Call& call) {
  const Column counts = call.arg(1);
  for (std::size_t row = 0; row < call.size(); ++row) {
    if (counts.is_null(row) || counts.integer(row) < 2) continue;
    call.fail(row, "a subquery that stands for a value has " + counts.value(row).to_sql() +
                       " rows; aggregate them, or choose one with ORDER BY … LIMIT 1");
  }
  return call.arg(0);
}

void add_scalar_subquery(RowScope& rows, const Expr& call) {
  const auto& subquery = attachment_of<SubqueryRows>(call);
  const SemiJoinSide side = sides_of(rows, {&call, 1})[0];
  const NodePtr left = rows.node();
  const std::size_t width = left->schema().size();
  const std::array parts{
      with_columns(make_join(kAntiJoin, left, side.node, side.predicate, positions_from(0, width)),
                   {{"subquery", cast(subquery.when_empty, call.type())}, {"rows", 0}}),
      make_join(kInnerJoin, left, side.node, side.predicate, positions_from(0, width + 2))};
  rows.continue_with(make_union(parts), true);
  const Expr value = column_ref(width, call.type());
  const Function checked{
      .name = "only_value", .result = call.type(), .kernel = value_of_one_row, .can_fail = true};
  rows.define(call, subquery.has_one_row
                        ? value
                        : make_call(checked, {value, column_ref(width + 1, Type::integer)}));
}

Expr with_value(const Expr& term, const Expr& subquery, const Expr& value) {
  return replace_parts(term, [&](const Expr& part) {
    return part.node().function == subquery.node().function ? std::optional(value) : std::nullopt;
  });
}

/// Whether it is null because a constant in it is.
bool is_always_null(const Expr& expr) {
  if (is_literal(expr)) return expr.node().value.is_null();
  const bool keeps_nulls =
      is_comparison(expr) ||
      std::ranges::any_of(std::array{"+", "-", "*", "/", "abs", "CAST"},
                          [&](const char* name) { return is_call_of(expr, name); });
  return keeps_nulls && std::ranges::any_of(expr.node().args, is_always_null);
}

/// The term's one subquery, if that has at most one row, and the term cannot hold without it.
std::optional<Expr> needed_subquery(const Expr& term) {
  std::vector<Expr> calls;
  whilst::visit(term, [&](const Expr& part) {
    if (is_subquery(part)) calls.push_back(part);
  });
  if (calls.size() != 1 || !attachment_of<SubqueryRows>(calls[0]).has_one_row) return std::nullopt;
  const Expr if_empty = with_value(
      term, calls[0], cast(attachment_of<SubqueryRows>(calls[0]).when_empty, calls[0].type()));
  const bool is_needed = is_always_null(if_empty) || (is_literal(if_empty) && !is_true(if_empty));
  return is_needed ? std::optional(calls[0]) : std::nullopt;
}

std::optional<StreamState> joined_for(const Variable& own, const Expr& term) {
  RowScope rows(own);
  std::vector<SemiJoinSide> sides;
  if (is_emptiness(term)) {
    sides = sides_of(rows, {&term, 1});
  } else if (is_presence(term)) {
    sides = sides_of(rows, conjuncts(term.node().args[0]));
  } else if (const std::optional<Expr> call = needed_subquery(term)) {
    const Expr value = attachment_of<SubqueryRows>(*call).rows.row().at(0);
    sides = sides_of(rows, {&*call, 1}, with_value(term, *call, value));
  } else {
    return std::nullopt;
  }
  const StreamState& left = rows.stream();
  const std::vector<std::size_t> outputs =
      positions_from(0, left.schema.size() + left.group_key().size());
  return StreamState(is_emptiness(term) ? without_matches(rows.node(), sides[0], outputs)
                                        : with_matches(rows.node(), sides, outputs),
                     left.groups);
}

}  // namespace

void expand_subqueries(RowScope& rows, std::span<const Expr> calls) {
  for (const Expr& call : calls)
    (is_emptiness(call) ? add_emptiness : add_scalar_subquery)(rows, call);
}

StreamState passing(Variable own, std::vector<Expr> terms) {
  const auto asked = std::ranges::stable_partition(
      terms, [](const Expr& term) { return !any_part(term, is_subquery); });
  own.stream = filtered(own, {terms.begin(), asked.begin()});
  std::vector<Expr> rest;
  for (const Expr& term : asked) {
    if (std::optional<StreamState> joined = joined_for(own, term)) {
      own.stream = std::move(*joined);
    } else {
      rest.push_back(term);
    }
  }
  return rest.empty() ? own.stream : filtered(own, std::move(rest));
}

}  // namespace whilst::detail
