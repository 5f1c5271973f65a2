#include <algorithm>
#include <set>

#include "tests/model/model.hpp"

namespace whilst::model {
namespace {

using RowsOrder = WindowFunction::Order;

/// What a RANGE measures. A null, which is first in descending order, is far from all else.
Wide measure_of(const Event& event, RowsOrder order) {
  switch (order) {
    case RowsOrder::n: return event.values.n;
    case RowsOrder::k_backwards: return event.values.k ? -*event.values.k : -1'000'000;
    case RowsOrder::start_backwards:
      return event.start == kAlways ? Wide{kForever} * 2 : -Wide{event.start};
    default: return event.start;
  }
}

auto peer_key(const Event& event, RowsOrder order) {
  return std::pair(measure_of(event, order), order == RowsOrder::start_and_n ? -event.values.n : 0);
}

bool is_in_frame(const WindowFunction& function, const WindowFunction::Place& place,
                 std::size_t other) {
  using enum WindowFunction::Leaves;
  const Wide groups = place.peer_groups[other] - place.peer_groups[place.row];
  const auto distance = [&](std::int64_t bound) -> Wide {
    if (function.unit == WindowFunction::Unit::rows) return Wide{other} - Wide{place.row};
    if (function.unit == WindowFunction::Unit::groups || bound == 0) return groups;
    // From a null, or from always, a distance reaches just its peers.
    if (const Event& own = place.partition[place.row];
        groups == 0 && (function.order == RowsOrder::k_backwards
                            ? !own.values.k
                            : function.order == RowsOrder::start_backwards && own.start == kAlways))
      return bound;
    return measure_of(place.partition[other], function.order) -
           measure_of(place.partition[place.row], function.order);
  };
  if (other == place.row ? function.leaves == row || function.leaves == peers
                         : groups == 0 && function.leaves >= peers)
    return false;
  return (!function.from || distance(*function.from) >= *function.from) &&
         (!function.to || distance(*function.to) <= *function.to);
}

/// The values of each row of a sorted partition, or nothing where it is left out.
std::vector<std::optional<Values>> results_of(const Events& partition,
                                              const WindowFunction& function) {
  std::vector<std::int64_t> groups;
  for (std::size_t i = 0; i < partition.size(); ++i) {
    const bool is_peer = i > 0 && peer_key(partition[i - 1], function.order) ==
                                      peer_key(partition[i], function.order);
    groups.push_back((i == 0 ? -1 : groups.back()) + (is_peer ? 0 : 1));
  }
  std::vector<std::optional<Values>> results;
  for (std::size_t row = 0; row < partition.size(); ++row) {
    WindowFunction::Place place{partition, row, groups, {}};
    for (std::size_t other = 0; other < partition.size(); ++other) {
      if (is_in_frame(function, place, other)) place.frame.push_back(partition[other].values);
    }
    std::optional<Values>& result = results.emplace_back(partition[row].values);
    if (!function.most) result->x = function.result(place);
    if (function.most && function.result(place) > function.most) result.reset();
  }
  return results;
}

void add_sequence(Events events, const WindowFunction& function, Events& all) {
  events = in_order(events, false);
  std::ranges::stable_sort(events, {}, [&](const Event& e) { return peer_key(e, function.order); });
  for (auto first = events.begin(), last = first; first != events.end(); first = last) {
    for (++last; last != events.end() && (function.within == kForever ||
                                          last->start < Wide{last[-1].start} + function.within);)
      ++last;
    for (const std::optional<Values>& values : results_of({first, last}, function)) {
      if (values) all.push_back({first->start, first->end, *values, false, first->arrival});
      ++first;
    }
  }
}

std::set<Time> endpoints_of(const Events& events) {
  std::set<Time> times;
  for (const Event& event : events) times.insert({event.start, event.end});
  return times;
}

/// Of twins, the last in the order is the first to end.
void add_instants(Events events, const WindowFunction& function, Events& all) {
  std::ranges::sort(events, {}, [&](const Event& e) {
    const auto& [k, s, x, n] = e.values;
    return std::tuple(peer_key(e, function.order), !k, k, !s, s, !x, x, n, e.start, -Wide{e.end});
  });
  std::vector<std::optional<std::size_t>> under_way(events.size());
  for (const Time now : endpoints_of(events)) {
    const auto is_live = [=](const Event& event) { return event.start <= now && now < event.end; };
    Events live;
    std::ranges::copy_if(events, std::back_inserter(live), is_live);
    const auto results = results_of(live, function);
    auto next = results.begin();
    for (std::size_t i = 0; i < events.size(); ++i) {
      const std::optional<Values> values = is_live(events[i]) ? *next++ : std::nullopt;
      std::optional<std::size_t>& piece = under_way[i];
      if (piece && all[*piece].values == values) continue;
      if (piece) all[*piece].end = now;
      piece = values ? std::optional(all.size()) : std::nullopt;
      if (values) all.push_back({now, kForever, *values, false});
    }
  }
}

std::vector<Values> rows_at(const Events& events, Time now) {
  std::vector<Values> rows;
  for (const Event& event : events) {
    if (event.start <= now && now < event.end) rows.push_back(event.values);
  }
  return rows;
}

}  // namespace

Events over(const Events& input, const WindowFunction& function) {
  constexpr std::size_t kMostRows = 150;
  if (input.size() > kMostRows) throw TooManyResults();
  Events all;
  for (const auto& [unused, events] : by_key(input, function.key))
    (function.order < RowsOrder::n ? add_sequence : add_instants)(events, function, all);
  return all;
}

Events at_each_instant(const Events& a, const Events& b, const TableQuery& query) {
  constexpr std::size_t kMostRows = 200;
  if (a.size() + b.size() > kMostRows) throw TooManyResults();
  const std::set<Time> times = endpoints_of(union_all(a, b));
  Events all;
  for (auto now = times.begin(); now != times.end() && std::next(now) != times.end(); ++now) {
    for (const Values& row : query(rows_at(a, *now), rows_at(b, *now)))
      all.push_back({*now, *std::next(now), row, false});
  }
  return stitch(all, SIZE_MAX);
}

}  // namespace whilst::model
