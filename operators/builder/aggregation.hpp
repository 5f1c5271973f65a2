#pragma once

#include <whilst/stream.hpp>

#include "operators/builder/aggregate_calls.hpp"
#include "operators/rows/row_scope.hpp"

namespace whilst::detail {

/// Computes the aggregates that the selection holds, and then its items from those and the keys.
StreamState aggregate(const Variable& own, const Selection& given);

}  // namespace whilst::detail
