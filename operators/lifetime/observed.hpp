#pragma once

#include "engine/plan/plan_node.hpp"

namespace whilst {

/// One event with no columns, from the least to the greatest finite start or end of the inputs'
/// events. There is none unless those differ.
NodePtr make_observed(std::vector<NodePtr> inputs);

}  // namespace whilst
