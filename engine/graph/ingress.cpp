#include "engine/graph/ingress.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "engine/text/times.hpp"
#include "engine/vector/kernels.hpp"

namespace whilst {
namespace {

Time point_end(Time start) { return start == kForever ? kForever : start + 1; }

}  // namespace

Ingress::Ingress(std::shared_ptr<const InputSpec> spec, std::vector<std::size_t> columns,
                 const OperatorContext& context)
    : spec_(std::move(spec)),
      columns_(std::move(columns)),
      time_kind_(context.time_kind),
      on_reject_(context.on_reject),
      progress_(*spec_, context.time_kind),
      stats_{.name = spec_->name} {
  numbers_records_ = std::erase(columns_, spec_->number_column()) > 0;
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
  if (spec_->is_table() || (events.kinds.empty() && admit_all(batch))) {
    stats_.events += batch.size();
    out.send(batch);
  } else {
    admit_each(batch, out);
  }
  events_ = nullptr;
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
  // All the keys come first: reading one back just after its pieces were written would stall.
  Buffer<char> keys;
  Buffer<std::size_t> key_ends(batch.size() + 1, 0);
  const auto values = std::span(batch.columns).first(columns_.size());
  for (RowIndex record = 0; record < batch.size(); ++record) {
    if (events_->kind(record) != EventKind::interval)
      EdgeMatcher::key(*events_, spec_->options.arrival ? kAlways : batch.starts[record], values,
                       record, keys);
    key_ends[record + 1] = keys.size();
  }
  const auto key = [&](RowIndex record) {
    return std::string_view(keys.data() + key_ends[record], keys.data() + key_ends[record + 1]);
  };
  for (RowIndex record = 0; record < batch.size(); ++record) {
    const Time start = batch.starts[record];
    const Time end = batch.ends[record];
    const EventKind kind = events_->kind(record);
    if (start == kForever) {
      reject_bad(record, "it starts at the end of time");
    } else if (kind == EventKind::interval) {
      admit_interval(record, start, end);
    } else if (kind == EventKind::start_edge) {
      admit_start_edge(record, start, key(record));
    } else {
      admit_end_edge(record, start, end, key(record));
    }
    if (edges_.any_parked()) reject_overdue_ends();
  }
  Admitted all = std::exchange(admitted_, {});
  out.send(Batch{all.starts.share(), all.ends.share(), all.ids.share(), all.records.share(),
                 gather(batch.columns, all.records)});
  out.send(all.closes.take());
}

void Ingress::admit_interval(RowIndex record, Time start, Time end) {
  if (end < start) {
    reject_bad(record, ends_before_start(start, end));
  } else if (end == start && spec_->options.empty == Empty::drop) {
    ++stats_.empty;
  } else {
    end = std::max(end, point_end(start));
    if (const auto from = admit_start(record, start, end))
      add(record, *from, std::max(end, point_end(*from)), kWhole);
  }
}

void Ingress::admit_start_edge(RowIndex record, Time start, std::string_view key) {
  if (auto early = edges_.any_parked() ? edges_.take_parked(key) : std::nullopt) {
    if (early->end >= start) {
      admit_interval(record, start, std::max(early->end, point_end(start)));
      return;
    }
    reject_bad(std::move(early->origin), ends_before_start(start, early->end));
  }
  if (EdgeMatcher::is_id(key) && edges_.find_open(key)) {
    reject_bad(record, "an event with this `$id` is already open");
    return;
  }
  const std::optional<Time> from = admit_start(record, start, kForever);
  const EventId id = from ? ++last_id_ : kWhole;
  edges_.open(key, {id, start, from.value_or(start)});
  if (from) add(record, *from, kForever, id);
}

void Ingress::admit_end_edge(RowIndex record, Time start, Time end, std::string_view key) {
  const std::optional<EdgeMatcher::Start> open = edges_.find_open(key);
  if (open) start = open->given;
  if (spec_->options.arrival) end = std::max({end, start, progress_.cti()});
  if (end < start) {
    reject_bad(record, ends_before_start(start, end));
    return;
  }
  if (!open) {
    const bool may_lack_start = EdgeMatcher::is_id(key) || spec_->options.arrival;
    const Time latest_start = may_lack_start && start == kAlways ? end : start;
    edges_.park({std::string(key), end, origin(record)}, latest_start);
    progress_.see_end(end);
    return;
  }
  edges_.close_found();
  if (open->id == kWhole) return;

  // The start has been sent, so the event lasts at least a tick.
  const Time cti = progress_.cti();
  if (std::max(end, point_end(start)) < cti) {
    const bool fatal = spec_->late() == Late::fail;
    ++(fatal ? stats_.late : stats_.adjusted);
    report(fatal ? Reject::Kind::late : Reject::Kind::adjusted, origin(record),
           "a late end edge: it ends " + progress_.explain_late(end), fatal);
  }
  admitted_.closes.add(open->id, std::max({end, point_end(open->admitted), cti}));
  progress_.see_end(end);
}

/// Where the event is to start, unless it is late and dropped.
std::optional<Time> Ingress::admit_start(RowIndex record, Time start, Time end) {
  const Time cti = progress_.cti();
  if (start >= cti) {
    progress_.see_start(start);
    return start;
  }
  // The clock was read for the CTI while the event was on its way, or has been set back.
  if (spec_->options.arrival) return cti;
  const Late policy = spec_->late();
  const bool adjust = policy == Late::adjust && cti < end;
  ++(adjust ? stats_.adjusted : stats_.late);
  if (policy == Late::fail || on_reject_) {
    report(adjust ? Reject::Kind::adjusted : Reject::Kind::late, origin(record),
           "a late event: it starts " + progress_.explain_late(start), policy == Late::fail);
  }
  if (!adjust) return std::nullopt;
  progress_.see_start(kAlways);
  return cti;
}

void Ingress::add(RowIndex record, Time start, Time end, EventId id) {
  if (id != kWhole || !admitted_.ids.empty()) {
    admitted_.ids.pad(admitted_.records.size(), kWhole);
    admitted_.ids.push_back(id);
  }
  admitted_.records.push_back(record);
  admitted_.starts.push_back(start);
  admitted_.ends.push_back(end);
  ++stats_.events;
}

void Ingress::reject_overdue_ends() {
  while (auto end = edges_.take_overdue(progress_.cti())) {
    reject_bad(std::move(end->origin),
               EdgeMatcher::is_id(end->key)
                   ? "an end edge, but no start edge had its `$id`"
                   : "an end edge, but no start edge had the same start and values");
  }
}

void Ingress::reject_bad(Origin origin, std::string reason) {
  ++stats_.bad;
  report(Reject::Kind::bad, std::move(origin), std::move(reason),
         spec_->on_error() == OnError::fail);
}

Origin Ingress::origin(RowIndex record) const {
  return {events_->lines.empty() ? 0 : events_->lines[record],
          std::string(events_->texts.size() == 0 ? "" : events_->texts.string(record)),
          std::string(events_->sources.size() == 0 ? sender_ : events_->sources.string(record))};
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
