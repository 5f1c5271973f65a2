#pragma once

#include <whilst/stream.hpp>

// A macro is a plain function over the public builder. Users write their own in the same way.
namespace whilst {
namespace detail {

/// A predicate with its sides swapped. It takes what the predicate takes, symbolic rows or plain.
template <class Predicate>
struct Mirrored {
  Predicate predicate;

  template <class Right, class Left>
  auto operator()(const Right& right, const Left& left) const -> decltype(predicate(left, right)) {
    return predicate(left, right);
  }
};

template <class Predicate>
Mirrored(Predicate) -> Mirrored<Predicate>;

}  // namespace detail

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

/// The mirror image: `outer_selector` takes a right row.
template <class Left, class Right, class Predicate, class OuterSelector, class InnerSelector>
auto right_outer_join(const Stream<Left>& left, const Stream<Right>& right,
                      const Predicate& predicate, const OuterSelector& outer_selector,
                      const InnerSelector& inner_selector) {
  const auto unmatched = right.anti_join(left, detail::Mirrored{predicate}).select(outer_selector);
  return unmatched.union_all(left.join(right, predicate, inner_selector));
}

/// Both: `left_selector` takes a left row that has no partner, and `right_selector` a right one.
template <class Left, class Right, class Predicate, class LeftSelector, class RightSelector,
          class InnerSelector>
auto full_outer_join(const Stream<Left>& left, const Stream<Right>& right,
                     const Predicate& predicate, const LeftSelector& left_selector,
                     const RightSelector& right_selector, const InnerSelector& inner_selector) {
  const auto unmatched = right.anti_join(left, detail::Mirrored{predicate}).select(right_selector);
  return left_outer_join(left, right, predicate, left_selector, inner_selector)
      .union_all(unmatched);
}

}  // namespace whilst
