#include "engine/runtime/query_run.hpp"

#include <algorithm>

#include "engine/runtime/saved_run.hpp"
#include "engine/text/times.hpp"

namespace whilst {

QueryRun::QueryRun(const PlannedQuery& plan, const RuntimeOptions& options)
    : batch_size_(options.batch_size),
      profile_(options.internal.profile),
      graph_(plan, {options.batch_size, options.threads, options.on_reject, options.memory_limit,
                    options.spill_folder, options.internal.trace, options.internal.profile,
                    options.internal.suspends_outputs, options.internal.is_reloadable,
                    options.internal.fills_from}),
      records_(plan.inputs.size()) {
  if (options.restore) restore(*options.restore);
}

const detail::SavedRun& QueryRun::description() const {
  if (!description_) description_ = detail::describe_run(plan());
  return *description_;
}

Checkpoint QueryRun::checkpoint() const {
  const auto saved = std::make_shared<detail::SavedRun>(description());
  saved->nodes = graph_.save(saved->run);
  saved->run.put("observed", is_observing_, began_, now_);
  for (std::size_t i = 0; i < records_.size(); ++i) saved->records[i].second = records_[i];
  return Checkpoint(saved);
}

void QueryRun::restore(const Checkpoint& checkpoint) {
  const detail::SavedRun& saved = checkpoint.internals();
  if (saved.nodes.empty()) return;
  graph_.restore(detail::states_in_order(saved, description()), saved.run);
  saved.run.get("observed", is_observing_, began_, now_);
  for (std::size_t i = 0; i < records_.size(); ++i) {
    if (plan().inputs[i].used) records_[i] = checkpoint.records(plan().inputs[i].name);
  }
}

/// A reload at a start comes before the run goes on, when the clock was last read long ago.
Time QueryRun::listening_since(Time now) const {
  return now_ != kAlways && now > add_clamped(now_, kSecond) ? now : began_;
}

std::vector<OutputChange> QueryRun::preview(const PlannedQuery& plan, Reload reload) const {
  reload.began = listening_since(reload.now);
  return graph_.preview(plan, reload);
}

std::vector<std::optional<std::size_t>> QueryRun::reload(
    const PlannedQuery& plan, Reload reload, std::optional<detail::SavedRun> description) {
  reload.began = listening_since(reload.now);
  const std::vector<std::optional<std::size_t>> old_numbers = graph_.reload(plan, reload);
  const std::vector<std::uint64_t> records = std::exchange(records_, {});
  for (const auto number : old_numbers) records_.push_back(number ? records[*number] : 0);
  description_ = std::move(description);
  return old_numbers;
}

/// With that of its LiveInput. The input after the plan's last is `observed()`.
std::vector<GraphInput::Reading> QueryRun::readings_of(std::size_t input) {
  const GraphInput& own = graph_.input(input);
  std::vector<GraphInput::Reading> readings(own.readings().begin(), own.readings().end());
  if (LiveInput* live = own.live()) readings.push_back({&live->ingress(), &live->out(), 0});
  return readings;
}

void QueryRun::take_and_work(Entry entry) {
  for (bool is_done = false; !is_done;) {
    is_done = take(entry);
    while (work() || collect()) {
    }
  }
}

bool QueryRun::take(Entry& entry) {
  if (entry.has_input()) return take_into(graph_.input(entry.input), entry);
  if (const auto* start = entry.as<Entry::Begin>()) {
    begin(entry.time, start->has_grace);
  } else if (const auto* end = entry.as<Entry::Stop>()) {
    stop(entry.time, end->kind);
  } else {
    see_clock(entry.time);
  }
  return true;
}

bool QueryRun::take_into(GraphInput& input, Entry& entry) {
  if (!input.is_used() && input.live() == nullptr) return true;
  auto* events = std::get_if<EventBatch>(&entry.body);
  std::optional<EventBatch> rest;
  if (events != nullptr) {
    // An event has two edges.
    const std::size_t most = events->kinds.empty() ? batch_size_ : 2 * batch_size_;
    if (events->size() > most) {
      rest = events->slice(most, events->size() - most);
      *events = events->slice(0, most);
    }
  }
  if (input.is_used()) records_[entry.input] += records_in(entry.body);
  if (input.live() != nullptr) give_to_live(entry, *input.live());
  input.for_each([&](const GraphInput::Reading& reading) { give(entry, reading); });
  if (rest) *events = std::move(*rest);
  return !rest;
}

/// A column that a producer has left out, or that is bad, is null there. Since a reload may have
/// added a reading of it, one that is left out is so for the readings too.
void QueryRun::give_to_live(Entry& entry, LiveInput& live) {
  const Schema& schema = live.spec().schema;
  const GraphInput::Reading reading{&live.ingress(), &live.out(), 0};
  const auto* bad = entry.as<Entry::BadRecord>();
  if (bad != nullptr && bad->remainder.size() > 0) {
    Entry whole{bad->remainder, entry.time, entry.input, entry.producer};
    fit_columns(whole.body, schema, schema);
    give(whole, reading);
    return;
  }
  const auto* events = entry.as<EventBatch>();
  if (events != nullptr && std::ranges::count(events->columns, 0, &Column::size) > 0)
    fit_columns(entry.body, schema, schema);
  give(entry, reading);
}

void QueryRun::give(const Entry& entry, const GraphInput::Reading& reading) {
  Ingress& ingress = *reading.ingress;
  Output& out = *reading.out;
  std::optional<Profile::Turn> turn;
  if (profile_ != nullptr) turn.emplace(*profile_, reading.vertex, ingress, 0, out);
  const Sender sender{entry.producer, entry.time, entry.sender};
  const auto take_bad = [&](const Entry::BadRecord& bad) {
    if (ingress.finds_its_columns_in(bad.remainder)) {
      ingress.push(bad.remainder, sender, out);
      return;
    }
    Origin origin = bad.origin;
    if (origin.source.empty()) origin.source = sender.name;
    ingress.reject_bad(std::move(origin), bad.reason);
  };
  std::visit(Overloaded{[&](const EventBatch& events) { ingress.push(events, sender, out); },
                        take_bad, [&](const Entry::Open& /*open*/) { ingress.open(sender); },
                        [&](const Entry::Close& /*close*/) { ingress.close(sender, out); },
                        [&](const Entry::End& /*end*/) { ingress.end(out); },
                        [&](const Entry::Cti& cti) { ingress.push_cti(cti.time, sender, out); },
                        [&](const Entry::Tick& tick) {
                          ingress.push_clock(entry.time, tick.is_busy, out);
                        },
                        [](const auto& /*of_no_input*/) {}},
             entry.body);
}

void QueryRun::begin(Time now, bool has_grace) {
  for (std::size_t input = 0; input < records_.size(); ++input) {
    for (const GraphInput::Reading& reading : readings_of(input))
      reading.ingress->begin_run(now, has_grace);
  }
  const Time observed_until = graph_.observed().is_used() ? graph_.observed().cti() : kAlways;
  if (observed_until == kForever) return;
  const Time restart = std::max({now, now_, observed_until});
  // A run that has paused or crashed saw nothing after its last reading of the clock.
  if (is_observing_) {
    graph_.note_downtime(now_, restart);
    observe(EventKind::end_edge, now_);
  }
  began_ = restart;
  observe(EventKind::start_edge, kForever);
  see_clock(began_);
}

void QueryRun::see_clock(Time now) {
  now_ = std::max(now_, now);
  for (const auto& [ingress, out, vertex] : readings_of(records_.size()))
    ingress->push_cti(now_, {}, *out);
}

void QueryRun::stop(Time now, Entry::Stop::Kind kind) {
  if (!is_observing_) return;
  now_ = std::max(now_, now);
  if (kind != Entry::Stop::Kind::pause) observe(EventKind::end_edge, now_);
  // An end is delivered once the CTI exceeds it.
  see_clock(now_ + 1);
  if (kind != Entry::Stop::Kind::end_of_time) return;
  for (const auto& [ingress, out, vertex] : readings_of(records_.size())) ingress->end(*out);
}

void QueryRun::observe(EventKind edge, Time end) {
  is_observing_ = edge == EventKind::start_edge;
  for (const auto& [ingress, out, vertex] : readings_of(records_.size())) {
    // One that was filled from a recording may have begun later.
    for (const Time start : is_observing_ ? std::vector{began_} : ingress->open_starts()) {
      ingress->push(
          {.starts = std::vector{start}, .ends = std::vector{end}, .kinds = std::vector{edge}}, {},
          *out);
    }
  }
}

}  // namespace whilst
