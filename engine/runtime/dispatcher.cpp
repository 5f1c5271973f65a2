#include "engine/runtime/dispatcher.hpp"

#include <algorithm>

#include "engine/runtime/saved_run.hpp"

namespace whilst::detail {
namespace {

constexpr int kMostTimesPassedOver = 8;

template <class... Cases>
struct Overloaded : Cases... {
  using Cases::operator()...;
};
template <class... Cases>
Overloaded(Cases...) -> Overloaded<Cases...>;

/// From here on it is a batch like any other.
void take_open_batch(Message& message) {
  const auto* open = std::get_if<std::shared_ptr<OpenBatch>>(&message.body);
  if (open == nullptr) return;
  const std::shared_ptr<OpenBatch> batch = *open;
  batch->take();
  message.arrival = batch->arrival;
  message.bytes += batch->charged_bytes;
  message.body = batch->events.take();
}

}  // namespace

Dispatcher::Dispatcher(const PlannedQuery& plan, const RuntimeOptions& options,
                       const Inboxes& inboxes, Time now)
    : plan_(plan),
      options_(options),
      graph_(plan, options.batch_size, std::bind_front(&Dispatcher::report, this)),
      may_pause_(plan.is_live),
      began_(now),
      now_(now),
      is_observing_(graph_.observed().ingress != nullptr) {
  for (std::size_t i = 0; i < inboxes.size(); ++i) {
    const bool follows_clock = plan.inputs[i].used && plan.specs[i]->follows_clock();
    inputs_.push_back({inboxes[i], inboxes[i]->make_token(), follows_clock});
  }
  if (options.restore) restore(options.restore->internals());
  for (std::size_t i = 0; i < inboxes.size(); ++i) inboxes[i]->cti = graph_.input_cti(i);
  tick(now, true);
}

Checkpoint Dispatcher::checkpoint() const {
  const auto saved = std::make_shared<SavedRun>(describe_run(plan_));
  saved->nodes = graph_.save(saved->run);
  saved->run.put("observed", is_observing_, began_, now_);
  for (std::size_t i = 0; i < inputs_.size(); ++i)
    saved->records.emplace_back(plan_.inputs[i].name, inputs_[i].records);
  return Checkpoint(saved);
}

void Dispatcher::restore(const SavedRun& saved) {
  graph_.restore(saved.nodes, saved.run);
  for (std::size_t i = 0; i < inputs_.size(); ++i) {
    if (!plan_.inputs[i].used) continue;
    inputs_[i].records = options_.restore->records(plan_.inputs[i].name);
    if (graph_.input_cti(i) == kForever) inputs_[i].inbox->close(false);
  }
  bool was_observing = false;
  std::pair<Time, Time> span;
  saved.run.get("observed", was_observing, span.first, span.second);
  if (was_observing) last_observed_ = span;
  is_observing_ = is_observing_ && graph_.observed().out->cti() != kForever;
  if (is_observing_) began_ = now_ = std::max({now_, span.second, graph_.observed().out->cti()});
}

void Dispatcher::report(const Reject& reject) const {
  // An unmatched end edge is found out during some later message, which may be another's.
  const bool is_own = sender_ != nullptr && !reject.input.empty() &&
                      (sender_->options.name.empty() || sender_->options.name == reject.source);
  if (is_own && sender_->options.on_reject) sender_->options.on_reject(reject);
  leave_if_stopped();
  if (options_.on_reject) options_.on_reject(reject);
  leave_if_stopped();
}

bool Dispatcher::follows_clock() const {
  return is_observing_ || std::ranges::any_of(inputs_, &Input::follows_clock);
}

void Dispatcher::tick(Time now, bool must) {
  now_ = std::max(now_, now);
  for (Input& input : inputs_) {
    if (!input.follows_clock || (!must && input.inbox->popped() < input.last_tick)) continue;
    const Message::Tick tick{now, input.inbox->take_busy()};
    input.last_tick = input.inbox->send(input.token, {tick}).value_or(0) + 1;
  }
  if (has_begun_) advance_observed();
}

void Dispatcher::advance_observed() {
  const auto [ingress, out, vertex] = graph_.observed();
  if (ingress != nullptr) ingress->push_cti(now_, {}, *out);
}

void Dispatcher::observe(EventKind edge, Time start, Time end) {
  const auto [ingress, out, vertex] = graph_.observed();
  ingress->push(
      {.starts = std::vector{start}, .ends = std::vector{end}, .kinds = std::vector{edge}}, {},
      *out);
}

void Dispatcher::stop_observing(Time end) {
  observe(EventKind::end_edge, began_, end);
  is_observing_ = false;
}

void Dispatcher::stop_observing_if_all_ended() {
  // Files that are read to their end at once do not make a run any less live.
  bool any_was_live = false;
  for (std::size_t i = 0; i < inputs_.size(); ++i) {
    if (graph_.input_cti(i) != kForever) return;
    any_was_live |= plan_.inputs[i].used ? plan_.specs[i]->is_live : inputs_[i].inbox->is_closed();
  }
  if (!any_was_live) return;
  stop_observing(std::max(now_, to_time(options_.clock->now())));
  graph_.observed().ingress->end(*graph_.observed().out);
}

void Dispatcher::after_all_sent(std::function<void()> done) {
  Barrier& barrier = barriers_.emplace_back(Barrier{{}, std::move(done)});
  for (const Input& input : inputs_) barrier.sent.push_back(input.inbox->sent());
}

void Dispatcher::shut_down(Time now, std::function<void()> done) {
  // An end at `now` is delivered once the CTIs exceed it.
  now_ = std::max(now_, now);
  if (is_observing_) stop_observing(now_);
  tick(now_ + 1, true);
  for (const Input& input : inputs_) input.inbox->close(false);
  may_pause_ = false;
  paused_.clear();
  after_all_sent(std::move(done));
}

void Dispatcher::begin() {
  if (std::exchange(has_begun_, true) || !is_observing_) return;
  if (last_observed_) observe(EventKind::end_edge, last_observed_->first, last_observed_->second);
  observe(EventKind::start_edge, began_, kForever);
  advance_observed();
}

bool Dispatcher::step() {
  if (graph_.work()) return true;
  if (may_pause_) paused_ = graph_.inputs_ahead_by(options_.backlog_bytes);
  if (pass_barrier()) return true;
  const std::optional<std::size_t> input = choose_input();
  if (input) deliver(*input);
  return input.has_value();
}

bool Dispatcher::pass_barrier() {
  if (barriers_.empty()) return false;
  for (std::size_t i = 0; i < inputs_.size(); ++i) {
    if (!is_paused(i) && inputs_[i].inbox->popped() < barriers_.front().sent[i]) return false;
  }
  const std::function<void()> done = std::move(barriers_.front().done);
  barriers_.pop_front();
  done();
  return true;
}

/// The input that is furthest behind goes first, since the others' events would only wait for it.
/// A live one may be behind for good, so there the others get a turn now and then.
std::optional<std::size_t> Dispatcher::choose_input() {
  const auto rank = [&](std::size_t input) {
    const int passed_over = inputs_[input].times_passed_over;
    const bool is_overdue = plan_.is_live && passed_over > kMostTimesPassedOver;
    return std::pair(is_overdue ? -passed_over : 0, graph_.input_cti(input));
  };
  std::optional<std::size_t> next;
  for (std::size_t input = 0; input < inputs_.size(); ++input) {
    if (is_paused(input) || inputs_[input].inbox->front() == nullptr) continue;
    if (plan_.is_live) ++inputs_[input].times_passed_over;
    if (!next || rank(input) < rank(*next)) next = input;
  }
  if (next) inputs_[*next].times_passed_over = 0;
  return next;
}

void Dispatcher::deliver(std::size_t input) {
  Inbox& inbox = *inputs_[input].inbox;
  Message& message = *inbox.front();
  take_open_batch(message);
  sender_ = message.producer.get();
  bool is_done = true;
  if (const auto* sync = std::get_if<Message::Sync>(&message.body)) {
    sync->done();
  } else if (const Graph::Source source = graph_.source(input); source.ingress != nullptr) {
    is_done = deliver(source, message, inputs_[input].records);
  }
  sender_ = nullptr;
  inbox.cti.store(graph_.input_cti(input), std::memory_order_relaxed);
  const bool has_ended = std::holds_alternative<Message::End>(message.body);
  if (is_done) inbox.pop();
  if (has_ended && is_observing_) stop_observing_if_all_ended();
}

/// False if some of the message is left.
bool Dispatcher::deliver(Graph::Source source, Message& message, std::uint64_t& records) {
  Ingress& ingress = *source.ingress;
  Output& out = *source.out;
  const Sender sender =
      sender_ == nullptr ? Sender() : Sender{sender_->id, message.arrival, sender_->options.name};
  bool is_done = true;
  const auto push = [&](EventBatch& events) {
    const std::size_t count = options_.batch_size;
    is_done = events.size() <= count;
    records += std::min(count, events.size());
    ingress.push(is_done ? events : events.slice(0, count), sender, out);
    if (!is_done) events = events.slice(count, events.size() - count);
  };
  const auto reject = [&](Message::BadRecord& bad) {
    ++records;
    if (bad.origin.source.empty()) bad.origin.source = sender.name;
    ingress.reject_bad(std::move(bad.origin), std::move(bad.reason));
  };
  std::visit(
      Overloaded{push, reject, [&](Message::Open& /*open*/) { ingress.open(sender); },
                 [&](Message::Close& /*close*/) { ingress.close(sender, out); },
                 [&](Message::End& /*end*/) { ingress.end(out); },
                 [&](Message::Cti& cti) { ingress.push_cti(cti.time, sender, out); },
                 [&](Message::Tick& tick) { ingress.push_clock(tick.now, tick.is_busy, out); },
                 [](auto& /*dealt_with*/) {}},
      message.body);
  return is_done;
}

bool Dispatcher::is_finished() const {
  for (std::size_t input = 0; input < inputs_.size(); ++input) {
    if (graph_.input_cti(input) != kForever) return false;
  }
  return !is_observing_ && !graph_.has_work();
}

void Dispatcher::update(Stats& stats) const {
  graph_.update(stats);
  auto next = stats.inputs.begin();
  for (std::size_t input = 0; input < inputs_.size(); ++input) {
    if (!plan_.inputs[input].used) continue;
    next->queued_bytes = inputs_[input].inbox->bytes();
    next++->is_paused = is_paused(input);
  }
}

}  // namespace whilst::detail
