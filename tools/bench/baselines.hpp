#pragma once

#include "workloads.hpp"

// Each query as the loop that one would write without an engine: fixed types, with no nulls, edges
// or CTIs. They check the engine's results, and give a speed to divide by on any machine.

namespace whilst::bench {

inline std::int64_t unmatched_weight(std::int64_t left) { return 1 + left; }

inline std::int64_t matched_weight(std::int64_t left, std::int64_t right) {
  return 1 + left + 1000 * (right + 1);
}

Tally filter_baseline(const Events& left, const Events& right);
Tally inner_baseline(const Events& left, const Events& right);
Tally anti_baseline(const Events& left, const Events& right);
Tally outer_baseline(const Events& left, const Events& right);

}  // namespace whilst::bench
