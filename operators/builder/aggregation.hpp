#pragma once

#include <whilst/stream.hpp>

#include "operators/aggregate/accumulator.hpp"
#include "operators/rows/row_scope.hpp"

namespace whilst::detail {

Expr aggregate_call(const std::shared_ptr<const AggregateFunction>& function,
                    std::vector<Expr> args);

/// Computes the aggregates that the selection holds, and then its items from those and the keys.
StreamState aggregate(const Variable& own, const Selection& selection);

}  // namespace whilst::detail
