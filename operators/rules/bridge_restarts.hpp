#pragma once

#include "engine/plan/rewrite.hpp"

namespace whilst {

/// Keeps the results of a join with `observed()` open across a restart, and lets none begin for
/// time in which nothing was listening.
///
/// A *gate* is `observed()` under any filters, projections and `sustained`. A join with one gets it
/// `unbroken`. That join is then `deferred`, and so is each later operator that gives results for
/// the mere passing of time, until the gate would have opened again. The empty windows of `fill`
/// must have been `heard`.
Roots bridge_restarts(const Roots& roots);

}  // namespace whilst
