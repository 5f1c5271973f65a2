// What a server does with the query of a runtime, from another thread.
#pragma once

#include "engine/runtime/query_run.hpp"

namespace whilst::detail {

/// Calls `action` on the query's thread, once all that has been sent is taken in and the graph has
/// no work, and waits for that. A QueryError from it comes out of this call, and the run goes on.
/// Throws RunError if the run is over.
void between_steps(Runtime& runtime, const std::function<void(const QueryRun&)>& action);

/// Only for such an action. The plan is `reloadable`, and `description` is that of the plan.
void switch_plan(Runtime& runtime, const Plan& plan, Reload reload, SavedRun description);

}  // namespace whilst::detail
