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

Events in_order(Events events, bool by_n) {
  const auto rank = [=](const Event& event) {
    const auto& [k, s, x, n] = event.values;
    // Nulls come last.
    return std::tuple(event.start, by_n ? n : 0, event.arrival, !k, k, !s, s, !x, x, n, event.end);
  };
  std::ranges::sort(events, {}, rank);
  return events;
}

std::map<Values, Events> by_key(const Events& events, const Key& key) {
  std::map<Values, Events> groups;
  for (const Event& event : events) groups[key(event.values)].push_back(event);
  return groups;
}

Time as_end(Wide time) { return static_cast<Time>(std::min<Wide>(time, kForever)); }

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
  for (Event& event : both) event.arrival.reset();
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

Events parts_where(const Event& event, const Events& others,
                   const std::function<bool(std::size_t)>& holds) {
  // Nothing changes between one endpoint and the next, so those are the instants to ask about.
  std::set<Time> instants = {event.start, event.end};
  for (const Event& other : others) instants.insert({other.start, other.end});
  Events parts;
  bool in_part = false;
  for (const Time now : instants) {
    const auto live = [=](const Event& each) { return each.start <= now && now < each.end; };
    const bool counts =
        live(event) && holds(static_cast<std::size_t>(std::ranges::count_if(others, live)));
    if (counts && !in_part) parts.push_back({now, now, event.values, false});
    if (!counts && in_part) parts.back().end = now;
    in_part = counts;
  }
  return parts;
}

namespace {

Events partners_of(const Event& l, const Events& right, const Matches& matches) {
  return filter(right, [&](const Values& r) { return matches(l.values, r); });
}

Events parts_by_partners(const Events& left, const Events& right, const Matches& matches,
                         bool matched) {
  Events all;
  for (const Event& l : left) {
    const Events parts = parts_where(l, partners_of(l, right, matches),
                                     [=](std::size_t live) { return (live > 0) == matched; });
    all.insert(all.end(), parts.begin(), parts.end());
  }
  return all;
}

}  // namespace

Events anti_join(const Events& left, const Events& right, const Matches& matches) {
  return parts_by_partners(left, right, matches, false);
}

Events semi_join(const Events& left, const Events& right, const Matches& matches) {
  return parts_by_partners(left, right, matches, true);
}

Events clip_join(const Events& left, const Events& right, const Matches& matches) {
  Events clipped;
  for (const Event& l : left) {
    Time end = l.end;
    for (const Event& r : partners_of(l, right, matches)) {
      if (r.start > l.start) end = std::min(end, r.start);
    }
    clipped.push_back({l.start, end, l.values, false});
  }
  return clipped;
}

Events until_join(const Events& left, const Events& right, const Matches& matches,
                  const Until& until) {
  const Events ordered = in_order(with_finite_starts(right), until.by_n);
  Events results;
  for (const Event& l : until.within ? with_finite_starts(left) : left) {
    const Time limit = until.within ? as_end(Wide{l.start} + *until.within) : kForever;
    const auto first = std::ranges::find_if(ordered, [&](const Event& r) {
      return l.start <= r.start && r.start < limit && matches(l.values, r.values);
    });
    if (first == ordered.end()) {
      results.push_back({l.start, limit, until.alone(l.values), false});
    } else {
      results.push_back({l.start, std::max(first->start, l.start + 1),
                         until.combine(l.values, first->values), false});
    }
  }
  return results;
}

}  // namespace whilst::model
