#include "engine/runtime/entry.hpp"

#include "engine/base/wide_time.hpp"

namespace whilst {

void stamp(EventKind kind, Time& start, Time& end, Time now) {
  if (kind == EventKind::end_edge) {
    start = kAlways;
    end = now;
    return;
  }
  Time length = 0;
  const bool is_endless = end == kForever || __builtin_sub_overflow(end, start, &length);
  start = now;
  end = is_endless ? kForever : add_clamped(now, length);
}

void stamp(Entry::Body& body, Time now, Time gap) {
  auto* bad = std::get_if<Entry::BadRecord>(&body);
  if (bad == nullptr && !std::holds_alternative<EventBatch>(body)) return;
  EventBatch& events = bad != nullptr ? bad->remainder : std::get<EventBatch>(body);
  Buffer<Time> starts(events.size());
  Buffer<Time> ends;
  ends.append(events.ends);
  for (std::size_t i = 0; i < starts.size(); ++i, now += gap) {
    starts[i] = ends.empty() ? now : events.starts[i];
    if (!ends.empty()) stamp(events.kind(i), starts[i], ends[i], now);
  }
  events.starts = starts.share();
  events.ends = ends.share();
}

void fit_columns(Entry::Body& body, const Schema& from, const Schema& to) {
  if (auto* events = std::get_if<EventBatch>(&body))
    events->columns = rearrange(events->columns, from, to, events->size());
  auto* bad = std::get_if<Entry::BadRecord>(&body);
  if (bad == nullptr || bad->remainder.size() == 0) return;
  std::vector<Column> columns = rearrange(bad->remainder.columns, from, to, 1);
  for (std::size_t i = 0; i < from.size(); ++i) {
    const auto own = std::ranges::find(to, from[i]);
    if (own != to.end() && bad->remainder.columns[i].size() == 0)
      columns[static_cast<std::size_t>(own - to.begin())] = bad->remainder.columns[i];
  }
  bad->remainder.columns = std::move(columns);
}

std::size_t records_in(const Entry::Body& body) {
  if (const auto* events = std::get_if<EventBatch>(&body)) return events->size();
  return std::holds_alternative<Entry::BadRecord>(body) ? 1 : 0;
}

}  // namespace whilst
