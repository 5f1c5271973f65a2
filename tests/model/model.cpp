#include "tests/model/model.hpp"

#include <algorithm>
#include <set>
#include <tuple>

namespace whilst::model {

std::ostream& operator<<(std::ostream& out, const Event& event) {
  const auto show = [&](const auto& value) { value ? out << *value << ' ' : out << "null "; };
  out << '[' << event.start << ", " << event.end << ") ";
  show(event.values.k);
  show(event.values.s);
  show(event.values.x);
  return out << event.values.n;
}

Events sorted(Events events) {
  std::ranges::sort(events, [](const Event& a, const Event& b) {
    return std::tie(a.start, a.end, a.values) < std::tie(b.start, b.end, b.values);
  });
  return events;
}

Events filter(const Events& input, const std::function<bool(const Values&)>& predicate) {
  Events kept = input;
  std::erase_if(kept, [&](const Event& event) { return !predicate(event.values); });
  return kept;
}

Events project(const Events& input, const Select& select) {
  Events changed = input;
  for (Event& event : changed) event.values = select(event.values);
  return changed;
}

Events union_all(const Events& a, const Events& b) {
  Events both = a;
  both.insert(both.end(), b.begin(), b.end());
  return both;
}

Events inner_join(const Events& left, const Events& right, const Matches& matches,
                  const Combine& combine) {
  constexpr std::size_t kMostPairs = 1000;
  Events pairs;
  for (const Event& l : left) {
    for (const Event& r : right) {
      const Time start = std::max(l.start, r.start);
      const Time end = std::min(l.end, r.end);
      if (start >= end || !matches(l.values, r.values)) continue;
      pairs.push_back({start, end, combine(l.values, r.values),
                       l.end_comes_with_start && r.end_comes_with_start});
    }
    if (pairs.size() > kMostPairs) throw TooManyResults();
  }
  return pairs;
}

Events anti_join(const Events& left, const Events& right, const Matches& matches) {
  Events gaps;
  for (const Event& l : left) {
    const Events partners = filter(right, [&](const Values& r) { return matches(l.values, r); });
    // Nothing changes between one endpoint and the next, so those are the instants to ask about.
    std::set<Time> instants = {l.start, l.end};
    for (const Event& r : partners) instants.insert({r.start, r.end});
    bool in_gap = false;
    for (const Time now : instants) {
      const auto live = [=](const Event& event) { return event.start <= now && now < event.end; };
      const bool alone = live(l) && std::ranges::none_of(partners, live);
      if (alone && !in_gap) gaps.push_back({now, now, l.values, false});
      if (!alone && in_gap) gaps.back().end = now;
      in_gap = alone;
    }
  }
  return gaps;
}

}  // namespace whilst::model
