#pragma once

#include "engine/plan/plan_node.hpp"

namespace whilst {

/// A right side, and a predicate over the left's columns and its own.
struct SemiJoinSide {
  NodePtr node;
  Expr predicate;
};

/// Each maximal part of a left event during which some side has a matching event. It is a macro:
/// the left, less the parts of it that have no match.
NodePtr make_semi_join(NodePtr left, std::span<const SemiJoinSide> sides,
                       std::vector<std::size_t> outputs);

}  // namespace whilst
