#include <algorithm>
#include <set>

#include "tests/model/model.hpp"

namespace whilst::model {

namespace {

/// Leaves out those whose start is moved out of range, and those of which nothing is left.
Events moved(const Events& input, Time start_by, Time end_by) {
  Events results;
  for (Event event : input) {
    if (event.start != kAlways) {
      const Wide start = Wide{event.start} + start_by;
      if (start <= kAlways || start >= kForever) continue;
      event.start = static_cast<Time>(start);
    }
    if (event.end != kForever)
      event.end = as_end(std::max<Wide>(Wide{event.end} + end_by, kAlways + 1));
    if (event.start < event.end) results.push_back(event);
  }
  return results;
}

}  // namespace

Events with_finite_starts(Events input) {
  std::erase_if(input, [](const Event& event) { return event.start == kAlways; });
  return input;
}

Events shift(const Events& input, Time length) { return moved(input, length, length); }
Events extend(const Events& input, Time length) { return moved(input, 0, length); }
Events sustained(const Events& input, Time length) { return moved(input, length, 0); }

Events sustained_by_key(const Events& input, Time length, const Key& key) {
  Events results;
  for (const auto& [unused, group] : by_key(input, key)) {
    const Events runs =
        parts_where({kAlways, kForever, {}}, group, [](std::size_t live) { return live > 0; });
    for (const Event& event : group) {
      for (Event part :
           parts_where(event, sustained(runs, length), [](std::size_t live) { return live > 0; })) {
        part.arrival = event.arrival;
        results.push_back(part);
      }
    }
  }
  return results;
}

Events lasting(const Events& input, const std::function<Wide(const Values&)>& length) {
  Events results;
  for (const Event& event : with_finite_starts(input)) {
    if (length(event.values) <= 0) continue;
    results.push_back({event.start, as_end(event.start + length(event.values)), event.values, true,
                       event.arrival});
  }
  return results;
}

Events forever(Events input) {
  for (Event& event : input) event = {event.start, kForever, event.values, true, event.arrival};
  return input;
}

Events at_end(const Events& input) {
  Events points;
  for (const Event& event : input) {
    if (event.end != kForever)
      points.push_back({event.end, event.end + 1, event.values, true, event.arrival});
  }
  return points;
}

Events chop(const Events& input, Time size, Time offset) {
  Events pieces;
  for (const Event& event : input) {
    for (Time from = event.start; from < event.end; from = pieces.back().end) {
      const Time bound = as_end(round_down(from, size, offset) + size);
      pieces.push_back({from, std::min(bound, event.end), event.values, false, event.arrival});
    }
  }
  return pieces;
}

Events latest(const Events& input, const Key& key, bool by_n, Time within) {
  Events results;
  for (const auto& [unused, group] : by_key(in_order(input, by_n), key)) {
    for (std::size_t i = 0; i < group.size(); ++i) {
      const Time end = std::min(i + 1 < group.size() ? group[i + 1].start : kForever,
                                forgotten_at(group[i], within));
      if (group[i].start < end)
        results.push_back({group[i].start, end, group[i].values, false, group[i].arrival});
    }
  }
  return results;
}

Events lag(const Events& input, const Key& key, std::size_t distance, bool by_n, Time within) {
  Events results;
  for (const auto& [unused, group] : by_key(in_order(input, by_n), key)) {
    for (std::size_t i = 0, first = 0; i < group.size(); ++i) {
      if (i > 0 && forgotten_at(group[i - 1], within) <= group[i].start) first = i;
      Event& result = results.emplace_back(group[i]);
      result.values.x = i < first + distance ? std::nullopt : group[i - distance].values.x;
      result.end_comes_with_start = false;
    }
  }
  return results;
}

Events episodes(const Events& input, const Key& key) {
  Events results;
  for (auto [unused, group] : by_key(input, key)) {
    for (Event& event : group) event.arrival.reset();
    const Events ordered = in_order(group, false);
    for (Event run :
         parts_where({kAlways, kForever, {}}, group, [](std::size_t live) { return live > 0; })) {
      run.values = std::ranges::find(ordered, run.start, &Event::start)->values;
      results.push_back(run);
    }
  }
  return results;
}

Events stitch(const Events& input, std::size_t most_levels) {
  Events results;
  for (const auto& [values, copies] : by_key(input, std::identity())) {
    for (std::size_t level = 1; level <= std::min(most_levels, copies.size()); ++level) {
      const Events parts = parts_where({kAlways, kForever, values}, copies,
                                       [=](std::size_t live) { return live >= level; });
      if (parts.empty()) break;
      results.insert(results.end(), parts.begin(), parts.end());
    }
  }
  return results;
}

Events observed(const Events& all) {
  std::set<Time> times;
  for (const Event& event : all) times.insert({event.start, event.end});
  times.erase(kAlways);
  times.erase(kForever);
  return times.size() < 2 ? Events() : Events{{*times.begin(), *times.rbegin(), {}, false}};
}

}  // namespace whilst::model
