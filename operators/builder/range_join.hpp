#pragma once

#include "operators/join/semi_join.hpp"

// Joins whose conditions bound one side's time by the other's. They are macros: each gives the
// events lifetimes that overlap just where the bounds hold. Positions are as in JoinNode::Spec.

namespace whilst::detail {

bool is_inequality(const Expr& term);

/// An inner join. If the predicate and the `later` terms make it a range join, each result is a
/// point at the later of the two starts.
NodePtr make_pairs(const NodePtr& left, const NodePtr& right, const Expr& predicate,
                   std::span<const Expr> later, std::span<const std::size_t> outputs);

using LeftJoin = std::function<NodePtr(const NodePtr& left, std::span<const SemiJoinSide> sides,
                                       std::vector<std::size_t> outputs)>;

/// What `join` gives. Where a side has a range, each left event meets the right ones that are in
/// range of its start, and the results have its lifetime. `outputs` are of the left and one side.
NodePtr join_to_left(const NodePtr& left, std::vector<SemiJoinSide> sides,
                     std::vector<std::size_t> outputs, const LeftJoin& join);

}  // namespace whilst::detail
