#include <algorithm>
#include <set>

#include "tests/model/model.hpp"

namespace whilst::model {

namespace {

template <class Test>
std::vector<Values> rows_where(const Events& events, Test test) {
  std::vector<Values> rows;
  for (const Event& event : events) {
    if (test(event)) rows.push_back(event.values);
  }
  return rows;
}

}  // namespace

Wide round_down(Wide time, Time size, Time offset) {
  return time - ((time - offset) % size + size) % size;
}

Events snapshots(const Events& group, const Summarize& summarize) {
  std::set<Time> instants;
  for (const Event& event : group) instants.insert({event.start, event.end});
  Events results;
  for (const Time now : instants) {
    const auto live =
        rows_where(group, [=](const Event& e) { return e.start <= now && now < e.end; });
    if (!live.empty()) results.push_back({now, *instants.upper_bound(now), summarize(live), false});
  }
  return results;
}

Events within_hops(Events group, Time size, Time hop, Time offset) {
  std::erase_if(group, [=](const Event& event) {
    const Wide first = round_down(Wide{event.start} - size, hop, offset) + hop;
    return event.start == kAlways || first <= kAlways;
  });
  return group;
}

Events hops(const Events& group, Time size, Time hop, Time offset, const Summarize& summarize) {
  std::map<Wide, std::vector<Values>> windows;
  for (const Event& event : within_hops(group, size, hop, offset)) {
    for (Wide start = round_down(event.start, hop, offset); start + size > event.start;
         start -= hop)
      windows[start].push_back(event.values);
  }
  Events results;
  for (const auto& [start, rows] : windows)
    results.push_back({static_cast<Time>(start), as_end(start + size), summarize(rows)});
  return results;
}

Events empty_hops(const Events& group, Time size, Time hop, Time offset, Wide after, Wide before) {
  Events windows;
  for (Wide start = round_down(after, hop, offset) + hop; start < std::min<Wide>(before, kForever);
       start += hop) {
    const auto is_in = [=](const Event& e) { return start <= e.start && e.start < start + size; };
    if (std::ranges::none_of(group, is_in))
      windows.push_back({static_cast<Time>(start), as_end(start + size), {}});
  }
  return windows;
}

Events spans_after(const Events& group, Time length) {
  Events spans =
      parts_where({kAlways, kForever, {}}, group, [](std::size_t live) { return live == 0; });
  spans = with_finite_starts(spans);
  for (Event& span : spans) span.end = std::min(span.end, as_end(Wide{span.start} + length));
  return spans;
}

Events sessions(const Events& group, Time gap, const Summarize& summarize) {
  Events results;
  for (const Event& event : sorted(with_finite_starts(group))) {
    if (results.empty() || event.start >= results.back().end)
      results.push_back({event.start, 0, {}});
    results.back().end = as_end(Wide{event.start} + gap);
  }
  for (Event& session : results) {
    session.values = summarize(rows_where(
        group, [&](const Event& e) { return session.start <= e.start && e.start < session.end; }));
  }
  return results;
}

Events last_n(const Events& group, std::size_t count, bool by_n, Time within,
              const Summarize& summarize) {
  std::map<Time, Values> at_starts;
  std::vector<Values> recent;
  Time forgotten = kForever;
  for (const Event& event : in_order(with_finite_starts(group), by_n)) {
    if (std::exchange(forgotten, forgotten_at(event, within)) <= event.start) recent.clear();
    recent.push_back(event.values);
    if (recent.size() > count) recent.erase(recent.begin());
    at_starts[event.start] = summarize(recent);
  }
  Events results;
  for (const auto& [start, values] : at_starts) results.push_back({start, start + 1, values});
  return results;
}

Events overall(const Events& group, const Summarize& summarize) {
  return {{std::ranges::min(group, {}, &Event::start).start,
           std::ranges::max(group, {}, &Event::end).end,
           summarize(rows_where(group, [](const Event& /*event*/) { return true; }))}};
}

}  // namespace whilst::model
