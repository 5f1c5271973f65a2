#pragma once

#include "engine/plan/plan_node.hpp"

namespace whilst {

/// Holds events until the CTI passes their starts, and gives them in order of start. Equal starts
/// keep their arrival order.
NodePtr make_reorder(const NodePtr& input);

}  // namespace whilst
