#pragma once

#include <string_view>

#include "operators/aggregate/accumulator.hpp"
#include "operators/aggregate/aggregate_node.hpp"
#include "operators/rows/stream_function.hpp"

namespace whilst {

// The built-ins that both front ends call by name, in any letter case. Each throws QueryError if
// there is none of that name.

const StreamFunction& find_stream_function(std::string_view name);
const WindowKind& find_window(std::string_view name);
const AggregateFunction& find_aggregate(std::string_view name);

/// Without the aggregates that are macros.
detail::BuiltinNames registered_names();

}  // namespace whilst
