#pragma once

#include "workloads.hpp"

// Each query as the loop that one would write without an engine: fixed types, with no nulls, edges
// or CTIs. They check the engine's results, and give a speed to divide by on any machine.

namespace whilst::bench {

inline constexpr Time kWindow = 100'000;
inline constexpr Time kPiece = 10'000;
inline constexpr Time kTimeout = 30'000;
inline constexpr Time kLongestBurst = 1'000'000;
/// Three values in ten are below it.
inline constexpr std::int64_t kFailing = 300;

inline std::int64_t group_weight(std::int64_t key, std::int64_t count, std::int64_t sum) {
  return count * count + sum + key;
}
inline std::int64_t unmatched_weight(std::int64_t left) { return 1 + left; }

inline std::int64_t matched_weight(std::int64_t left, std::int64_t right) {
  return 1 + left + 1000 * (right + 1);
}

Tally filter_baseline(const Events& left, const Events& right);
Tally tumbling_baseline(const Events& left, const Events& right);
Tally snapshot_baseline(const Events& left, const Events& right);
Tally silence_baseline(const Events& hosts, const Events& beats);
Tally latest_baseline(const Events& left, const Events& right);
Tally latest_totals_baseline(const Events& left, const Events& right);
Tally pattern_baseline(const Events& left, const Events& right);
Tally chop_baseline(const Events& left, const Events& right);
Tally clip_baseline(const Events& left, const Events& right);
Tally until_baseline(const Events& left, const Events& right);
Tally inner_baseline(const Events& left, const Events& right);
Tally anti_baseline(const Events& left, const Events& right);
Tally outer_baseline(const Events& left, const Events& right);
/// The same, where a left value must also be less than its partner's.
Tally ordered_outer_baseline(const Events& left, const Events& right);

}  // namespace whilst::bench
