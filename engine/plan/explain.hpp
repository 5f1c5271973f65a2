#pragma once

#include "engine/exec/profile.hpp"
#include "engine/plan/planner.hpp"

namespace whilst {

/// A node's kind and particulars, fit for a terminal.
std::string title(const PlanNode& node);

/// `figures` are those of a run, one for each node, or else empty. The text leaves views out.
std::string explain(const PlannedQuery& plan, ExplainFormat format,
                    std::span<const Figures> figures = {});

}  // namespace whilst
