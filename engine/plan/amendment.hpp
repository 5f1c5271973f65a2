#pragma once

#include "engine/plan/rewrite.hpp"

// State that format version 1 saved is of plans that lack some of today's nodes. The builder marks
// each such place, so that the plan which a checkpoint needs can be made again.

namespace whilst {

/// Stands for `now`, where version 1 had `before`. The two have the same columns.
NodePtr make_amendment(const NodePtr& before, const NodePtr& now);

enum class Edition : std::uint8_t { version_1, present };

/// With each amendment replaced by what it stands for in that edition.
Roots in_edition(const Roots& roots, Edition edition);

}  // namespace whilst
