#pragma once

#include "operators/rows/row_scope.hpp"

namespace whilst::detail {

/// The right side of a join, and the predicate that ties it to the left.
struct Partner {
  Variable variable;
  Expr predicate;
};

/// The parts of the left's events during which no partner has a match, and during which one has.
StreamState without_matches(const Variable& left, const Partner& partner);
StreamState with_matches(const Variable& left, std::span<const Partner> partners);

}  // namespace whilst::detail
