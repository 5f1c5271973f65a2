#pragma once

#include "engine/plan/plan_node.hpp"

namespace whilst {

/// Adds each event's start as a column of the given type, and its end as another if `with_end`. An
/// infinite time is null. To give its end, an open event waits until it closes.
NodePtr make_read_lifetime(const NodePtr& input, Type type, bool with_end, bool is_named = false);

/// What the start's column is called if it `is_named`, as an input's time column is in SQL.
inline constexpr std::string_view kNamedStart = "start";

}  // namespace whilst
