#pragma once

#include "engine/plan/plan_node.hpp"

namespace whilst {

struct LagSpec {
  std::size_t value;
  std::size_t distance;
  std::vector<std::size_t> key;
  std::vector<std::size_t> ties;
  /// A key is forgotten once it has had no event for so long.
  Time within;
  TimeKind kind_of_within;
};

/// Adds a column: the `value` of the event that came `distance` before among those with the same
/// key, by start, `ties` and end. It is null where there is none.
NodePtr make_lag(const NodePtr& input, LagSpec spec);

}  // namespace whilst
