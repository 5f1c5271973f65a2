#pragma once

#include <optional>

#include "engine/data/order.hpp"
#include "engine/plan/plan_node.hpp"

namespace whilst {

/// Holds a stream until it ends, and then gives its first `limit` events in the order of
/// `sort_fully`.
NodePtr make_sort(const NodePtr& input, std::vector<SortColumn> keys,
                  std::optional<std::size_t> limit, std::size_t offset);

}  // namespace whilst
