#pragma once

#include "engine/plan/plan_node.hpp"

namespace whilst {

/// Holds events until the CTI passes their starts, and gives them in order of start. Equal starts
/// are in order of the columns at `ties`, if there are any.
NodePtr make_reorder(const NodePtr& input, std::vector<std::size_t> ties);
bool is_reorder(const PlanNode& node);

}  // namespace whilst
