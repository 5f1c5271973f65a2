#pragma once

#include "adapters/connectors/columns/dataset.hpp"
#include "engine/plan/planner.hpp"

// Which groups of rows a plan can do without.

namespace whilst {

/// What an event of that input must satisfy to have any bearing on the plan's results. It is over
/// the input's columns, and then its start.
Expr condition_on_input(const PlannedQuery& plan, std::size_t input);

/// False only if the condition holds for no values in those ranges, which go by column.
bool may_hold_in(const Expr& condition, std::span<const ValueRange> ranges);

}  // namespace whilst
