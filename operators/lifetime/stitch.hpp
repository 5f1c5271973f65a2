#pragma once

#include "engine/plan/plan_node.hpp"

namespace whilst {

/// For each distinct row, the maximal intervals during which a copy is live.
NodePtr make_distinct(const NodePtr& input);

}  // namespace whilst
