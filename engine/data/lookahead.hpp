#pragma once

#include <functional>
#include <span>

namespace whilst {

/// About as many reads of memory as a core can have under way.
inline constexpr std::size_t kLookahead = 32;

template <class Values>
bool is_past_the_cache(const Values& values) {
  constexpr std::size_t kCachedBytes = std::size_t{1} << 20U;
  return std::span(values).size_bytes() > kCachedBytes;
}

/// For a loop that reads `values` at the rows of some items. Called in each round, it starts to
/// fetch the value of a later one, unless all are few enough to be in the cache. Fetching them all
/// beforehand gains nothing, since a processor drops what it cannot have under way at once.
template <class Values, class Items, class RowOf = std::identity>
auto lookahead(const Values& values, const Items& items, RowOf row_of = {}) {
  return [first = values.data(), item = items.data(), row_of,
          count = is_past_the_cache(values) ? items.size() : 0](std::size_t round) {
    if (round + kLookahead < count)
      __builtin_prefetch(first + std::invoke(row_of, item[round + kLookahead]));
  };
}

}  // namespace whilst
