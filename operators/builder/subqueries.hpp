#pragma once

#include "operators/builder/joins.hpp"

namespace whilst::detail {

/// The terms of a `where` that read an enclosing lambda's row. They wait until the stream is used
/// as a subquery, and then become the predicate of a join.
struct Correlation {
  /// The stream's own row, as the terms read it.
  RowId row;
  std::vector<Expr> terms;
  /// How many of the stream's groupings, from the last, have keys that the terms read.
  std::size_t groupings = 0;
  /// What the innermost of those takes its domain from, if it has one.
  std::vector<Expr> domain_values{};
};

/// The attachment of a subquery's stand-in, whose arguments are the predicate that ties it to the
/// enclosing row, and then the values of any domain.
struct SubqueryRows : StandIn {
  Variable rows;
  std::size_t groupings;
  /// For a scalar subquery, whose columns are its value and its number of rows: whether that is
  /// never more than 1, and its value where it is 0.
  bool has_one_row = false;
  Expr when_empty{};
};

/// The stream within one more grouping, whose key is read as the row `id`.
StreamState grouped(const Variable& own, std::span<const Expr> key, RowId id);

void expand_subqueries(RowScope& rows, std::span<const Expr> calls);

/// The parts of the events during which all the terms are true. Where its form allows, a term with
/// a subquery is an anti or a semi join, which cuts an event only where the term's truth changes.
StreamState passing(Variable own, std::vector<Expr> terms);

}  // namespace whilst::detail
