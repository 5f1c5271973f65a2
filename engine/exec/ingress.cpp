#include "engine/exec/ingress.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "engine/exec/trace.hpp"
#include "engine/state/row_log.hpp"
#include "engine/text/times.hpp"
#include "engine/vector/kernels.hpp"

namespace whilst {
namespace {

/// No event starts then.
constexpr Time kDroppedStart = kForever;

Time point_end(Time start) { return start == kForever ? kForever : start + 1; }

}  // namespace

Ingress::Ingress(std::shared_ptr<const InputSpec> spec, std::vector<std::size_t> columns,
                 const OperatorContext& context)
    : time_kind_(context.time_kind),
      on_reject_(context.on_reject),
      progress_(*spec, context.time_kind),
      stats_{.name = spec->name} {
  redeclare(std::move(spec), std::move(columns));
}

void Ingress::redeclare(std::shared_ptr<const InputSpec> spec, std::vector<std::size_t> columns,
                        std::optional<std::vector<std::size_t>> key) {
  spec_ = std::move(spec);
  columns_ = std::move(columns);
  numbers_records_ = std::erase(columns_, spec_->number_column()) > 0;
  key_.resize(columns_.size());
  std::iota(key_.begin(), key_.end(), 0);
  if (key) key_ = std::move(*key);
  const InputCti before = std::exchange(progress_, {*spec_, time_kind_});
  progress_.follow(before);
}

void Ingress::follow(const Ingress& other) {
  progress_.follow(other.progress_);
  last_number_ = std::max(last_number_, other.last_number_);
}

void Ingress::rekey(const Batch& events) {
  std::unordered_map<EventId, RowIndex> rows;
  for (const RowIndex row : open_among(events.ids)) rows[events.ids[row]] = row;
  if (rows.empty()) return;
  const std::vector<Column> values = pick(events.columns, key_);
  edges_.rekey([&](const StartEdge& edge, Buffer<char>& key) {
    append_edge_key(key, spec_->options.arrival ? kAlways : edge.given, values, rows[edge.id]);
  });
}

void Ingress::set_counts(const InputStats& counts) {
  for (const auto count : {&InputStats::events, &InputStats::late, &InputStats::adjusted,
                           &InputStats::bad, &InputStats::empty})
    stats_.*count = counts.*count;
}

std::vector<Time> Ingress::open_starts() const {
  std::vector<Time> starts;
  for (const auto& [key, edge] : edges_.list_open()) starts.push_back(edge.given);
  return starts;
}

void Ingress::close(const Sender& sender, Output& out) {
  progress_.close(sender.producer);
  advance(out);
}

void Ingress::push(const EventBatch& events, const Sender& sender, Output& out) {
  progress_.begin_turn(sender.producer, sender.arrival);
  events_ = &events;
  sender_ = sender.name;
  const Batch batch = as_batch(events);
  batch_ = &batch;
  if (discards_events_) {
    stats_.events += batch.size();
    for (const Time start : batch.starts) progress_.see_start(start == kForever ? kAlways : start);
  } else if (spec_->is_table() || (events.kinds.empty() && admit_all(batch))) {
    stats_.events += batch.size();
    out.send(batch);
  } else {
    admit_each(batch, out);
  }
  events_ = nullptr;
  batch_ = nullptr;
  progress_.end_turn();
  advance(out);
}

void Ingress::push_cti(Time cti, const Sender& sender, Output& out) {
  // Where the input gives events their times, a sender has nothing to promise.
  if (spec_->is_table() || spec_->options.arrival) return;
  progress_.begin_turn(sender.producer, sender.arrival);
  progress_.see_cti(cti);
  progress_.end_turn();
  advance(out);
}

void Ingress::push_clock(Time now, bool is_busy, Output& out) {
  progress_.see_clock(now, is_busy);
  advance(out);
}

void Ingress::end(Output& out) {
  progress_.see_end_of_input();
  advance(out);
}

void Ingress::advance(Output& out) {
  reject_overdue_ends();
  stats_.cti = progress_.cti();
  stats_.is_idle = progress_.is_idle();
  out.advance(stats_.cti);
}

void Ingress::save(SavedState& state) const {
  state.put("counters", last_id_, last_number_);
  state.put("counts", stats_.events, stats_.late, stats_.adjusted, stats_.bad, stats_.empty);
  progress_.save(state);
  edges_.save(state);
}

void Ingress::restore(const SavedState& state) {
  state.get("counters", last_id_, last_number_);
  state.get("counts", stats_.events, stats_.late, stats_.adjusted, stats_.bad, stats_.empty);
  progress_.restore(state);
  edges_.restore(state);
  stats_.cti = progress_.cti();
}

Batch Ingress::as_batch(const EventBatch& events) {
  const std::size_t size = events.size();
  if (counting_.size() < size) counting_ = all_rows(size).share();
  Batch batch{
      events.starts, events.ends, {}, counting_.slice(0, size), pick(events.columns, columns_)};
  if (numbers_records_) {
    Buffer<std::int64_t> numbers(size);
    for (std::int64_t& number : numbers) number = ++last_number_;
    batch.columns.emplace_back(Type::integer, numbers.share());
  }
  if (spec_->is_table()) {
    batch.starts = Buffer(size, kAlways).share();
    batch.ends = Buffer(size, kForever).share();
  } else if (batch.ends.empty()) {
    batch.ends = kernels::later_by(batch.starts, 1).share();
  }
  return batch;
}

bool Ingress::admit_all(const Batch& batch) {
  const bool is_in_order = kernels::all_less_and_ascending(batch.starts, batch.ends);
  return (is_in_order || kernels::all_less(batch.starts, batch.ends)) &&
         progress_.see_starts_if_on_time(batch.starts, is_in_order);
}

void Ingress::admit_each(const Batch& batch, Output& out) {
  const EdgeKeys keys(*events_,
                      spec_->options.arrival ? Buffer(batch.size(), kAlways).share() : batch.starts,
                      pick(batch.columns, key_));
  const EventId first_id = last_id_ + 1;
  for (RowIndex record = 0; record < batch.size(); ++record) {
    const Time start = batch.starts[record];
    const Time end = batch.ends[record];
    const EventKind kind = events_->kind(record);
    if (start == kForever) [[unlikely]] {
      reject_bad(record, "it starts at the end of time");
    } else if (kind == EventKind::interval) {
      admit_interval(record, start, end);
    } else if (kind == EventKind::start_edge) {
      admit_start_edge(record, start, keys[record]);
    } else {
      admit_end_edge(record, start, end, keys[record]);
    }
    if (edges_.any_parked()) reject_overdue_ends();
  }
  send_admitted(batch, first_id, out);
}

void Ingress::send_admitted(const Batch& batch, EventId first_id, Output& out) {
  using Event = Admitted::Event;
  const Closes closes = fold_closes(first_id);
  const Buffer<Event> events = std::exchange(admitted_, {}).events;
  const Array<RowIndex> records = array_of(events, &Event::record);
  out.send(Batch{array_of(events, &Event::start), array_of(events, &Event::end),
                 last_id_ < first_id ? Array<EventId>() : array_of(events, &Event::id), records,
                 gather(batch.columns, records)});
  out.send(closes);
}

/// An event with both edges in the batch goes on whole. Returns the closes of earlier events.
Closes Ingress::fold_closes(EventId first_id) {
  Buffer<Admitted::Event>& events = admitted_.events;
  Buffer<RowIndex> opened =
      rows_where(events.size(), [&](RowIndex row) { return events[row].id != kWhole; });
  // The earlier ones write to a spare event, which saves a branch.
  const std::size_t spare = opened.size();
  opened.push_back(static_cast<RowIndex>(events.size()));
  events.prepare(1);
  ClosesBuilder earlier;
  earlier.add_each(admitted_.closes.size(), [&](std::size_t i) {
    const auto [id, end] = admitted_.closes[i];
    Admitted::Event& event =
        events[opened[choose<std::size_t>(id < first_id, spare, id - first_id)]];
    event.id = kWhole;
    event.end = end;
    return std::pair(choose(id < first_id, id, kWhole), end);
  });
  return earlier.take();
}

void Ingress::admit_interval(RowIndex record, Time start, Time end) {
  if (end < start) {
    reject_bad(record, ends_before_start(start, end));
  } else if (end == start && spec_->options.empty == Empty::drop) {
    ++stats_.empty;
    if (tap_ != nullptr) {
      tap_->leave_out({.fate = "dropped as empty",
                       .origin = origin(record),
                       .reason = "it ends when it starts",
                       .event = as_given(record, start, point_end(start))});
    }
  } else {
    end = std::max(end, point_end(start));
    if (const Time from = admit_start(record, start, end); from != kDroppedStart)
      add(record, from, std::max(end, point_end(from)), kWhole);
  }
}

inline void Ingress::admit_start_edge(RowIndex record, Time start, EdgeKey key) {
  if (edges_.any_parked() && meet_parked_end(record, start, key)) return;
  if (key.is_id() && edges_.find_open(key)) {
    reject_bad(record, "an event with this `$id` is already open");
    return;
  }
  const Time from = admit_start(record, start, kForever);
  if (from == kDroppedStart) [[unlikely]] {
    edges_.open(key, {kWhole, start, start});
    if (tap_ != nullptr) tap_->open_last_left_out(key.bytes);
    return;
  }
  edges_.open(key, {++last_id_, start, from});
  add(record, from, kForever, last_id_);
}

/// Whether the end edge came first. The two are then admitted as an interval.
bool Ingress::meet_parked_end(RowIndex record, Time start, EdgeKey key) {
  std::optional<EdgeMatcher::End> early = edges_.take_parked(key.bytes);
  if (!early) return false;
  if (early->end < start) {
    reject_bad(std::move(early->origin), ends_before_start(start, early->end));
    return false;
  }
  admit_interval(record, start, std::max(early->end, point_end(start)));
  return true;
}

inline void Ingress::admit_end_edge(RowIndex record, Time start, Time end, EdgeKey key) {
  const EdgeMatcher::Found found = edges_.find_open(key);
  if (found) start = found.edge().given;
  const Time cti = progress_.cti();
  if (spec_->options.arrival) end = std::max({end, start, cti});
  if (end < start) [[unlikely]] {
    reject_bad(record, ends_before_start(start, end));
    return;
  }
  if (!found) [[unlikely]] {
    park_end_edge(record, start, end, key);
    return;
  }
  const StartEdge open = found.edge();
  found.close();
  if (open.id == kWhole) [[unlikely]] {
    if (tap_ != nullptr) tap_->close_left_out(key.bytes, std::max(end, point_end(start)));
    return;
  }

  // The start has been admitted, so the event lasts at least a tick.
  if (std::max(end, point_end(start)) < cti) [[unlikely]]
    report_late_end(record, end);
  admitted_.closes.push_back({open.id, std::max({end, point_end(open.admitted), cti})});
  progress_.see_end(end);
}

void Ingress::park_end_edge(RowIndex record, Time start, Time end, EdgeKey key) {
  const bool may_lack_start = key.is_id() || spec_->options.arrival;
  const Time latest_start = may_lack_start && start == kAlways ? end : start;
  edges_.park({std::string(key.bytes), end, origin(record)}, latest_start);
  progress_.see_end(end);
}

void Ingress::report_late_end(RowIndex record, Time end) {
  const bool fatal = spec_->late() == Late::fail;
  ++(fatal ? stats_.late : stats_.adjusted);
  if (tap_ != nullptr)
    tap_->leave_out({"moved as late", origin(record), "it ends " + progress_.explain_late(end)});
  report(fatal ? Reject::Kind::late : Reject::Kind::adjusted, origin(record),
         "a late end edge: it ends " + progress_.explain_late(end), fatal);
}

/// Where the event is to start, or kDroppedStart.
inline Time Ingress::admit_start(RowIndex record, Time start, Time end) {
  if (start < progress_.cti()) [[unlikely]]
    return admit_late_start(record, start, end);
  progress_.see_start(start);
  return start;
}

Time Ingress::admit_late_start(RowIndex record, Time start, Time end) {
  const Time cti = progress_.cti();
  // The clock was read for the CTI while the event was on its way, or has been set back.
  if (spec_->options.arrival) return cti;
  const Late policy = spec_->late();
  const bool adjust = policy == Late::admit || (policy == Late::adjust && cti < end);
  ++(adjust ? stats_.adjusted : stats_.late);
  if (policy == Late::fail || on_reject_) {
    report(adjust ? Reject::Kind::adjusted : Reject::Kind::late, origin(record),
           "a late event: it starts " + progress_.explain_late(start), policy == Late::fail);
  }
  if (tap_ != nullptr) {
    tap_->leave_out({.fate = adjust ? "moved as late" : "dropped as late",
                     .origin = origin(record),
                     .reason = "it starts " + progress_.explain_late(start),
                     .event = as_given(record, start, end),
                     .moved_to = adjust ? cti : kForever});
  }
  if (!adjust) return kDroppedStart;
  progress_.see_start(kAlways);
  return cti;
}

inline void Ingress::add(RowIndex record, Time start, Time end, EventId id) {
  *admitted_.events.extend(1) = {start, end, id, record};
  ++stats_.events;
}

void Ingress::reject_overdue_ends() {
  while (auto end = edges_.take_overdue(progress_.cti())) {
    reject_bad(std::move(end->origin),
               EdgeKey::of(end->key).is_id()
                   ? "an end edge, but no start edge had its `$id`"
                   : "an end edge, but no start edge had the same start and values");
  }
}

bool Ingress::finds_its_columns_in(const EventBatch& events) const {
  const auto is_there = [&](std::size_t column) {
    return column < events.columns.size() && events.columns[column].size() > 0;
  };
  return events.size() > 0 && std::ranges::all_of(columns_, is_there);
}

void Ingress::reject_bad(Origin origin, std::string reason) {
  ++stats_.bad;
  if (tap_ != nullptr) tap_->leave_out({kSkippedAsBad, origin, reason});
  report(Reject::Kind::bad, std::move(origin), std::move(reason),
         spec_->on_error() == OnError::fail);
}

Origin Ingress::origin(RowIndex record) const {
  return {events_->lines.empty() ? 0 : events_->lines[record],
          std::string(events_->texts.size() == 0 ? "" : events_->texts.string(record)),
          std::string(events_->sources.size() == 0 ? sender_ : events_->sources.string(record))};
}

Batch Ingress::as_given(RowIndex record, Time start, Time end) const {
  return {std::vector{start}, std::vector{end}, {}, {}, batch_->slice(record, 1).columns};
}

std::string Ingress::ends_before_start(Time start, Time end) const {
  return fmt::format("its end, {}, is before its start, {}", describe_time(end, time_kind_),
                     describe_time(start, time_kind_));
}

void Ingress::report(Reject::Kind kind, Origin origin, std::string reason, bool fatal) const {
  const Reject reject{
      kind,        spec_->name,       origin.source.empty() ? spec_->options.source : origin.source,
      origin.line, std::move(reason), std::move(origin.text)};
  if (fatal) throw RejectError(reject);
  if (on_reject_) on_reject_(reject);
}

}  // namespace whilst
