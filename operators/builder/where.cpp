// Turns a predicate into filters, anti joins and semi joins.

#include <algorithm>
#include <whilst/stream.hpp>

#include "engine/expr/functions.hpp"
#include "operators/builder/joins.hpp"

namespace whilst::detail {

/// The terms of a `where` that read an enclosing lambda's row. They wait for `is_empty`, and then
/// become the predicate of a join.
struct Correlation {
  RowId row;
  std::vector<Expr> terms;
};

namespace {

bool is_emptiness(const Expr& term) { return is_call_of(term, kIsEmpty); }

/// Whether the term says that some streams are not all empty.
bool is_presence(const Expr& term) {
  return is_call_of(term, "NOT") &&
         std::ranges::all_of(conjuncts(term.node().args[0]), is_emptiness);
}

Partner partner_of(const Expr& emptiness) {
  return {*static_cast<const Variable*>(emptiness.node().function->attachment.get()),
          emptiness.node().args[0]};
}

bool reads_other_rows(const Expr& expr, const Variable& own) {
  return any_part(expr, [&](const Expr& part) {
    const RowId row = part.node().row;
    return is_column(part) && row != own.id && row != kLifetimeRow && !own.stream.is_in(row);
  });
}

StreamState joined(const Variable& own, const Expr& term) {
  if (is_emptiness(term)) return without_matches(own, partner_of(term));
  std::vector<Partner> partners;
  for (const Expr& emptiness : conjuncts(term.node().args[0]))
    partners.push_back(partner_of(emptiness));
  return with_matches(own, partners);
}

}  // namespace

UntypedStream UntypedStream::where(const Unary<Expr>& predicate) const {
  Correlation outer = correlation_ ? *correlation_ : Correlation{new_row_id(), {}};
  Variable own{*state_, outer.row};
  std::vector<Expr> local;
  std::vector<Expr> joins;
  for (const Expr& term : conjuncts(as_condition(predicate(own.row()), "a filter"))) {
    if (is_emptiness(term) || is_presence(term)) {
      joins.push_back(term);
      continue;
    }
    refuse_stand_ins(term, "in a filter");
    (reads_other_rows(term, own) ? outer.terms : local).push_back(term);
  }
  own.stream = filtered(own, std::move(local));
  for (const Expr& term : joins) own.stream = joined({own.stream.to_meet_others(), own.id}, term);

  UntypedStream result(own.stream);
  if (!outer.terms.empty()) result.correlation_ = std::make_shared<Correlation>(std::move(outer));
  return result;
}

Expr UntypedStream::is_empty() const {
  const Correlation outer = correlation_ ? *correlation_ : Correlation{new_row_id(), {}};
  return make_call(Function{.name = kIsEmpty,
                            .result = Type::boolean,
                            .pure = false,
                            .attachment = std::make_shared<Variable>(
                                Variable{state_->to_meet_others(), outer.row})},
                   {conjunction(outer.terms)});
}

}  // namespace whilst::detail
