// The operators that heed a restart. In a run that has none they change nothing.
#pragma once

#include "engine/plan/plan_node.hpp"

namespace whilst {

/// The event of `observed()`, going on across each downtime.
NodePtr make_unbroken(const NodePtr& observed);

/// An event that starts in a downtime, or less than `warm_up` after it, starts once that is over,
/// if it lasts so long.
NodePtr make_deferred(const NodePtr& input, Time warm_up);

}  // namespace whilst
