#pragma once

#include <whilst/stream.hpp>

// A macro is a plain function over the public builder. Users write their own in the same way.

namespace whilst {

/// `inner_selector(l, r)` for each pair that satisfies the predicate, while both are live, and
/// `outer_selector(l)` for each part of a left event during which it has no such partner.
template <class Left, class Right, class Predicate, class OuterSelector, class InnerSelector>
auto left_outer_join(const Stream<Left>& left, const Stream<Right>& right,
                     const Predicate& predicate, const OuterSelector& outer_selector,
                     const InnerSelector& inner_selector) {
  const auto unmatched = left.anti_join(right, predicate).select(outer_selector);
  const auto matched = left.join(right, predicate, inner_selector);
  return unmatched.union_all(matched);
}

}  // namespace whilst
