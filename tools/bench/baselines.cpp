#include "baselines.hpp"

#include <algorithm>
#include <boost/sort/flat_stable_sort/flat_stable_sort.hpp>
#include <boost/unordered/unordered_flat_map.hpp>
#include <numeric>
#include <vector>

namespace whilst::bench {
namespace {

Events by_start(const Events& events) {
  if (std::ranges::is_sorted(events.starts)) return events;
  std::vector<RowIndex> order(events.size());
  std::iota(order.begin(), order.end(), 0);
  boost::sort::flat_stable_sort(order.begin(), order.end(), [&](RowIndex a, RowIndex b) {
    return events.starts[a] < events.starts[b];
  });
  return {events.starts.gather(order), events.ends.gather(order), events.keys.gather(order),
          events.values.gather(order)};
}

/// A symmetric hash join, in which each left event remembers when it was last matched.
template <bool kPairs, bool kGaps, bool kLeftIsLess = false>
class PlainJoin {
 public:
  Tally run(const Events& left, const Events& right) {
    std::size_t r = 0;
    for (std::size_t l = 0; l <= left.size(); ++l) {
      const Time next_left = l < left.size() ? left.starts[l] : kForever;
      for (; r < right.size() && right.starts[r] <= next_left; ++r) {
        add_right(keys_[right.keys[r]], right.starts[r], {right.ends[r], right.values[r]});
      }
      if (l == left.size()) break;
      add_left(keys_[left.keys[l]], {left.ends[l], left.values[l], left.starts[l]});
    }
    for (const auto& [key, live] : keys_) {
      for (const Left& event : live.lefts) add_gap(event, kForever);
    }
    return tally_;
  }

 private:
  struct Left {
    Time end;
    std::int64_t value;
    Time matched_until;
  };
  struct Right {
    Time end;
    std::int64_t value;
  };
  struct Live {
    std::vector<Left> lefts;
    std::vector<Right> rights;
  };

  void add_left(Live& live, Left event) {
    const Time now = event.matched_until;
    std::erase_if(live.rights, [=](const Right& other) { return other.end <= now; });
    for (const Right& other : live.rights) {
      if (!kLeftIsLess || event.value < other.value) add_pair(now, event, other);
    }
    live.lefts.push_back(event);
  }

  void add_right(Live& live, Time now, Right event) {
    for (Left& other : live.lefts) {
      if (kLeftIsLess && other.value >= event.value && other.end > now) continue;
      add_gap(other, now);
      if (other.end > now) add_pair(now, other, event);
    }
    std::erase_if(live.lefts, [=](const Left& other) { return other.end <= now; });
    live.rights.push_back(event);
  }

  void add_pair(Time now, Left& left, const Right& right) {
    const Time end = std::min(left.end, right.end);
    left.matched_until = std::max(left.matched_until, end);
    if (kPairs) tally_.add(now, end, matched_weight(left.value, right.value));
  }

  void add_gap(const Left& left, Time now) {
    const Time end = std::min(left.end, now);
    if (kGaps && left.matched_until < end) {
      tally_.add(left.matched_until, end, unmatched_weight(left.value));
    }
  }

  boost::unordered_flat_map<std::int64_t, Live> keys_;
  Tally tally_;
};

/// A group's count and sum since some time.
struct Span {
  Time start = 0;
  std::int64_t count = 0;
  std::int64_t sum = 0;

  void end_at(Time end, std::int64_t key, Tally& tally) {
    if (count > 0 && start < end) tally.add(start, end, group_weight(key, count, sum));
    start = end;
  }
};

/// Ends each left event at the next right start of its key: a clip join, or an until join.
template <bool kClips>
Tally cut_at_next(const Events& left, const Events& right) {
  Tally tally;
  boost::unordered_flat_map<std::int64_t, std::vector<std::size_t>> waiting;
  const auto cut = [&](std::vector<std::size_t>& rows, Time now) {
    for (const std::size_t l : rows) {
      const Time end = kClips ? std::min(now, left.ends[l]) : std::max(now, left.starts[l] + 1);
      tally.add(left.starts[l], end, unmatched_weight(left.values[l]));
    }
    rows.clear();
  };
  std::size_t l = 0;
  for (std::size_t r = 0; r <= right.size(); ++r) {
    const Time now = r < right.size() ? right.starts[r] : kForever;
    for (; l < left.size() && left.starts[l] + (kClips ? 1 : 0) <= now; ++l)
      waiting[left.keys[l]].push_back(l);
    if (r < right.size()) cut(waiting[right.keys[r]], now);
  }
  for (auto& [key, rows] : waiting) cut(rows, kForever);
  return tally;
}

template <class Weight>
Tally tally_latest(const Events& events, Weight weight) {
  Tally tally;
  boost::unordered_flat_map<std::int64_t, std::pair<Time, std::int64_t>> latest;
  for (std::size_t i = 0; i < events.size(); ++i) {
    auto& [start, value] = latest.try_emplace(events.keys[i], events.starts[i], 0).first->second;
    if (start < events.starts[i]) tally.add(start, events.starts[i], weight(events.keys[i], value));
    start = events.starts[i];
    value = events.values[i];
  }
  for (const auto& [key, last] : latest) tally.add(last.first, kForever, weight(key, last.second));
  return tally;
}

}  // namespace

Tally filter_baseline(const Events& left, const Events& /*right*/) {
  Tally tally;
  for (std::size_t i = 0; i < left.size(); ++i) {
    if (left.values[i] >= 100) continue;
    tally.add(left.starts[i], left.ends[i], left.keys[i] + left.values[i] * 2 + 1);
  }
  return tally;
}

Tally tumbling_baseline(const Events& left, const Events& /*right*/) {
  Tally tally;
  boost::unordered_flat_map<std::int64_t, Span> spans;
  for (std::size_t i = 0; i < left.size(); ++i) {
    Span& span = spans[left.keys[i]];
    if (left.starts[i] >= span.start + kWindow) {
      span.end_at(span.start + kWindow, left.keys[i], tally);
      span = {left.starts[i] / kWindow * kWindow};
    }
    ++span.count;
    span.sum += left.values[i];
  }
  for (auto& [key, span] : spans) span.end_at(span.start + kWindow, key, tally);
  return tally;
}

Tally snapshot_baseline(const Events& left, const Events& /*right*/) {
  struct Live {
    Span span;
    /// Ends and values, with the earliest last.
    std::vector<std::pair<Time, std::int64_t>> ends;
  };
  Tally tally;
  const auto pass = [&](std::int64_t key, Live& live, Time now) {
    for (; !live.ends.empty() && live.ends.back().first <= now; live.ends.pop_back()) {
      live.span.end_at(live.ends.back().first, key, tally);
      --live.span.count;
      live.span.sum -= live.ends.back().second;
    }
    live.span.end_at(now, key, tally);
  };
  boost::unordered_flat_map<std::int64_t, Live> keys;
  for (std::size_t i = 0; i < left.size(); ++i) {
    Live& live = keys[left.keys[i]];
    pass(left.keys[i], live, left.starts[i]);
    ++live.span.count;
    live.span.sum += left.values[i];
    const std::pair entry(left.ends[i], left.values[i]);
    live.ends.insert(std::ranges::lower_bound(live.ends, entry, std::greater()), entry);
  }
  for (auto& [key, live] : keys) pass(key, live, kForever);
  return tally;
}

Tally silence_baseline(const Events& hosts, const Events& beats) {
  struct Host {
    Time heard_until;
    Time end;
    std::int64_t value;
  };
  Tally tally;
  const auto add_gap = [&](const Host& host, Time now) {
    const Time end = std::min(now, host.end);
    if (host.heard_until < end) tally.add(host.heard_until, end, unmatched_weight(host.value));
  };
  boost::unordered_flat_map<std::int64_t, Host> known;
  for (std::size_t i = 0; i < hosts.size(); ++i)
    known[hosts.keys[i]] = {hosts.starts[i], hosts.ends[i], hosts.values[i]};
  for (std::size_t i = 0; i < beats.size(); ++i) {
    Host& host = known[beats.keys[i]];
    add_gap(host, beats.starts[i]);
    host.heard_until = beats.starts[i] + kTimeout;
  }
  for (const auto& [key, host] : known) add_gap(host, kForever);
  return tally;
}

Tally latest_baseline(const Events& left, const Events& /*right*/) {
  return tally_latest(
      left, [](std::int64_t /*key*/, std::int64_t value) { return unmatched_weight(value); });
}

Tally latest_totals_baseline(const Events& left, const Events& /*right*/) {
  return tally_latest(
      left, [](std::int64_t key, std::int64_t value) { return group_weight(key, 1, value); });
}

Tally pattern_baseline(const Events& left, const Events& /*right*/) {
  Tally tally;
  boost::unordered_flat_map<std::int64_t, std::vector<Time>> failures;
  for (std::size_t i = 0; i < left.size(); ++i) {
    std::vector<Time>& starts = failures[left.keys[i]];
    if (left.values[i] < kFailing) {
      starts.push_back(left.starts[i]);
      continue;
    }
    const auto first = std::ranges::upper_bound(starts, left.starts[i] - kLongestBurst);
    if (starts.end() - first >= 3)
      tally.add(*first, left.starts[i] + 1, unmatched_weight(starts.end() - first));
    starts.clear();
  }
  return tally;
}

Tally chop_baseline(const Events& left, const Events& /*right*/) {
  Tally tally;
  for (std::size_t i = 0; i < left.size(); ++i) {
    for (Time start = left.starts[i], end = 0; start < left.ends[i]; start = end) {
      end = std::min(left.ends[i], (start / kPiece + 1) * kPiece);
      tally.add(start, end, unmatched_weight(left.values[i]));
    }
  }
  return tally;
}

Tally clip_baseline(const Events& left, const Events& right) {
  return cut_at_next<true>(left, right);
}

Tally until_baseline(const Events& left, const Events& right) {
  return cut_at_next<false>(left, right);
}

Tally inner_baseline(const Events& left, const Events& right) {
  return PlainJoin<true, false>().run(by_start(left), by_start(right));
}

Tally anti_baseline(const Events& left, const Events& right) {
  return PlainJoin<false, true>().run(by_start(left), by_start(right));
}

Tally outer_baseline(const Events& left, const Events& right) {
  return PlainJoin<true, true>().run(by_start(left), by_start(right));
}

Tally ordered_outer_baseline(const Events& left, const Events& right) {
  return PlainJoin<true, true, true>().run(left, right);
}

}  // namespace whilst::bench
