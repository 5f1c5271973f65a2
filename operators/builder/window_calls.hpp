#pragma once

#include <whilst/untyped_stream.hpp>

#include "operators/rows/row_scope.hpp"

namespace whilst::detail {

/// Computes the window functions, applies QUALIFY, and gives the items. The selection's other parts
/// are not read.
StreamState qualified(const Variable& own, const Selection& selection);

}  // namespace whilst::detail
