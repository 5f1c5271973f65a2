#pragma once

#include "engine/plan/plan_node.hpp"

namespace whilst {

/// A table of the given rows, whose values have the schema's types.
NodePtr make_values(Schema schema, const std::vector<Record>& rows);

}  // namespace whilst
