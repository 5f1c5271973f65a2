// The operators that heed a restart. In a run that has none they change nothing.
#pragma once

#include "engine/plan/plan_node.hpp"

namespace whilst {

/// The event of `observed()`, going on across each downtime.
NodePtr make_unbroken(const NodePtr& observed);

/// An event that starts in a downtime, or less than `warm_up` after it, starts once that is over,
/// if it lasts so long. The warm-up is at least as long as the downtime, up to `reach`.
NodePtr make_deferred(const NodePtr& input, Time warm_up, Time reach);

/// Leaves out the windows that overlap a downtime.
NodePtr make_heard(const NodePtr& windows);

}  // namespace whilst
