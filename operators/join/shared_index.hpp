#pragma once

#include "engine/plan/rewrite.hpp"

namespace whilst {

/// Where an inner join and an anti join have the same inputs and predicate, as in an outer join,
/// they become two branches of one operator, which holds each event once and probes once.
Roots share_join_indexes(const Roots& roots);

}  // namespace whilst
