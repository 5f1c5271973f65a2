#pragma once

#include "operators/pattern/match_spec.hpp"
#include "operators/rows/row_scope.hpp"

namespace whilst::detail {

/// Takes a pattern's conditions and measures apart: into the terms that they read of a match, and
/// expressions over those. What the terms need of the stream is added to `rows`.
class MatchTerms {
 public:
  /// `earlier` says which event comes before which.
  MatchTerms(RowScope& rows, const PatternProgram& program, const pattern::Match& match,
             LagOptions earlier);

  /// Throws QueryError if there is no such variable or subset.
  LabelSet labels_of(std::string_view name) const;

  /// Adds its terms to `spec.remembered`, if they read more than the event at hand.
  MatchCondition condition(Label label, const Expr& definition, MatchSpec& spec);
  /// Over the node's columns. Adds its terms to `spec.measures`.
  Expr measure(const Expr& value, MatchSpec& spec);

  /// Whether the value reads an event before or after its own.
  static bool reads_neighbours(const Expr& value);

 private:
  using Place = std::function<Expr(MatchTerm term)>;

  Expr lifted(const Expr& value, bool is_final, const Place& place);
  Expr lifted_aggregate(const Expr& aggregate, bool is_final, const Place& place);
  MatchTerm of_one_row(Expr navigation, bool is_final);
  void step_from(MatchTerm& term, const Expr& value, std::int64_t distance);
  /// Takes the variable's name out of the values, and puts its rows in the term.
  std::vector<Expr> unqualified(std::vector<Expr> values, MatchTerm& term,
                                std::string& prefix) const;
  /// Over a label and the node's columns.
  Expr resolved(const Expr& value);
  std::string text_of(const Expr& resolved) const;

  RowScope& rows_;
  const PatternProgram& program_;
  const pattern::Match& match_;
  LagOptions earlier_;
  RowId label_row_ = new_row_id();
};

}  // namespace whilst::detail
