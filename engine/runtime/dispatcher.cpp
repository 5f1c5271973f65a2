#include "engine/runtime/dispatcher.hpp"

#include <algorithm>

namespace whilst::detail {
namespace {

constexpr int kMostTimesPassedOver = 8;

/// From here on it is a batch like any other.
void take_open_batch(Message& message) {
  const auto* open = std::get_if<std::shared_ptr<OpenBatch>>(&message.body);
  if (open == nullptr) return;
  const std::shared_ptr<OpenBatch> batch = *open;
  batch->take();
  message.arrival = batch->arrival;
  message.bytes += batch->charged_bytes;
  message.body = Entry::Body(batch->events.take());
}

}  // namespace

Dispatcher::Dispatcher(const PlannedQuery& plan, const RuntimeOptions& options,
                       const Inboxes& inboxes, Time now)
    : options_(options), run_(plan, run_options()), may_pause_(plan.is_live), now_(now) {
  for (const auto& inbox : inboxes) inputs_.push_back({inbox, inbox->make_token()});
  fit_to_plan();
  own_entries_.push_back(
      {Entry::Begin{options.internal.journal != nullptr && options.internal.journal->is_restart()},
       now});
  tick(now, true);
}

void Dispatcher::fit_to_plan() {
  may_gather_ = options_.internal.journal == nullptr && !graph().tells_of_ctis();
  // A recording may be replayed by a query that follows the clock, though this one does not.
  const bool keeps_clock = plan().is_live && options_.internal.journal != nullptr;
  const GraphInput& observed = graph().observed();
  is_observing_ = observed.is_used() ? observed.cti() != kForever : keeps_clock;
  for (std::size_t i = 0; i < inputs_.size(); ++i) {
    const bool is_used = plan().inputs[i].used;
    const bool is_read = is_used || options_.internal.is_reloadable;
    inputs_[i].follows_clock = keeps_clock || (is_read && plan().specs[i]->follows_clock());
    Inbox& inbox = *inputs_[i].inbox;
    inbox.cti = graph().input_cti(i);
    if (is_used && graph().input_cti(i) == kForever) {
      inbox.close(false);
    } else if (is_used && plan().specs[i]->options.arrival) {
      const auto in_order = arrivals_->lock();
      arrivals_->pass(graph().input_cti(i));
    }
  }
}

Dispatcher::Inboxes Dispatcher::reload(const PlannedQuery& plan, Reload reload,
                                       SavedRun description) {
  // With no journal, nothing may have told `observed()` of the time.
  if (!is_observing_ && !graph().observed().is_used() && options_.internal.journal == nullptr)
    run_.take_and_work({Entry::Clock(), now_});
  const std::vector<std::optional<std::size_t>> old_numbers =
      run_.reload(plan, std::move(reload), std::move(description));
  std::vector<Input> old = std::exchange(inputs_, {});
  Inboxes inboxes;
  for (const std::optional<std::size_t> number : old_numbers) {
    if (number) {
      inputs_.push_back(std::move(old[*number]));
    } else {
      const auto inbox = std::make_shared<Inbox>(options_.queue_bytes);
      inputs_.push_back({inbox, inbox->make_token()});
    }
    inboxes.push_back(inputs_.back().inbox);
  }
  for (const Input& gone : old) {
    if (gone.inbox) gone.inbox->close(false);
  }
  for (Barrier& barrier : barriers_) {
    const std::vector<std::uint64_t> sent = std::exchange(barrier.sent, {});
    for (const auto number : old_numbers) barrier.sent.push_back(number ? sent[*number] : 0);
  }
  paused_.clear();
  fit_to_plan();
  return inboxes;
}

RuntimeOptions Dispatcher::run_options() {
  RuntimeOptions options = options_;
  options.on_reject = std::bind_front(&Dispatcher::report, this);
  return options;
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
  const auto in_order = arrivals_->lock();
  arrivals_->pass(now);
  for (Input& input : inputs_) {
    if (!input.follows_clock || (!must && input.inbox->popped() < input.last_tick)) continue;
    Message tick{.body = Entry::Tick{input.inbox->take_busy()}, .arrival = now};
    input.last_tick = input.inbox->send(input.token, std::move(tick)).value_or(0) + 1;
  }
  if (!is_observing_) return;
  if (!own_entries_.empty() && own_entries_.back().as<Entry::Clock>()) own_entries_.pop_back();
  own_entries_.push_back({Entry::Clock(), now_});
}

void Dispatcher::stop_observing_if_all_ended() {
  // Files that are read to their end at once do not make a run any less live.
  bool any_was_live = false;
  for (std::size_t i = 0; i < inputs_.size(); ++i) {
    if (graph().input_cti(i) != kForever) return;
    any_was_live |=
        plan().inputs[i].used ? plan().specs[i]->is_live : inputs_[i].inbox->is_closed();
  }
  if (!any_was_live) return;
  own_entries_.push_back(
      {Entry::Stop{Entry::Stop::Kind::end_of_time}, to_time(options_.clock->now())});
  is_observing_ = false;
}

void Dispatcher::after_all_sent(std::function<void()> done) {
  Barrier& barrier = barriers_.emplace_back(Barrier{{}, std::move(done)});
  for (const Input& input : inputs_) barrier.sent.push_back(input.inbox->sent());
}

void Dispatcher::shut_down(Time now, std::function<void()> done) {
  auto in_order = arrivals_->lock();
  now_ = std::max({now_, now, arrivals_->next() - 1});
  in_order.unlock();
  const bool is_pause =
      options_.internal.journal != nullptr && options_.internal.journal->has_state();
  const Entry::Stop stop{is_pause ? Entry::Stop::Kind::pause : Entry::Stop::Kind::last};
  if (std::exchange(is_observing_, false)) own_entries_.push_back({stop, now_});
  // An end at `now` is delivered once the CTIs exceed it.
  tick(now_ + 1, true);
  for (const Input& input : inputs_) input.inbox->close(false);
  may_pause_ = false;
  paused_.clear();
  after_all_sent(std::move(done));
}

/// Takes in one more small message before the graph works, if one is waiting, since a step costs
/// about as much as a hundred events do.
bool Dispatcher::gather() {
  if (!may_gather_ || gathered_ == 0 || gathered_ >= 2 * options_.batch_size) return false;
  const std::optional<std::size_t> input = choose_input();
  if (!input) return false;
  Message& message = *inputs_[*input].inbox->front();
  take_open_batch(message);
  const auto* body = std::get_if<Entry::Body>(&message.body);
  if (body == nullptr ||
      !(std::holds_alternative<EventBatch>(*body) || std::holds_alternative<Entry::Cti>(*body)))
    return false;
  deliver(*input);
  return true;
}

bool Dispatcher::step() {
  if (gather()) return true;
  gathered_ = 0;
  if (run_.work()) return true;
  if (half_delivered_) {
    deliver(*half_delivered_);
    return true;
  }
  if (is_unsettled_ && run_.collect()) return true;
  if (std::exchange(is_unsettled_, false)) options_.internal.journal->settle(graph());
  if (!own_entries_.empty()) {
    Entry entry = std::move(own_entries_.front());
    own_entries_.pop_front();
    note(entry);
    return run_.take(entry);
  }
  if (may_pause_) paused_ = graph().inputs_ahead_by(options_.backlog_bytes);
  if (pass_barrier()) return true;
  const std::optional<std::size_t> input = choose_input();
  const bool needs_all_results =
      !input || std::holds_alternative<Message::Sync>(inputs_[*input].inbox->front()->body);
  if (needs_all_results && run_.collect()) return true;
  if (!input) return false;
  deliver(*input);
  return true;
}

bool Dispatcher::pass_barrier() {
  if (barriers_.empty()) return false;
  for (std::size_t i = 0; i < inputs_.size(); ++i) {
    if (!is_paused(i) && inputs_[i].inbox->popped() < barriers_.front().sent[i]) return false;
  }
  if (run_.collect()) return true;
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
    const bool is_overdue = plan().is_live && passed_over > kMostTimesPassedOver;
    return std::pair(is_overdue ? -passed_over : 0, graph().input_cti(input));
  };
  std::optional<std::size_t> next;
  for (std::size_t input = 0; input < inputs_.size(); ++input) {
    if (is_paused(input) || inputs_[input].inbox->front() == nullptr) continue;
    if (!next || rank(input) < rank(*next)) next = input;
  }
  return next;
}

void Dispatcher::deliver(std::size_t input) {
  for (std::size_t other = 0; plan().is_live && other < inputs_.size(); ++other) {
    if (!is_paused(other) && inputs_[other].inbox->front() != nullptr)
      ++inputs_[other].times_passed_over;
  }
  inputs_[input].times_passed_over = 0;
  Inbox& inbox = *inputs_[input].inbox;
  Message& message = *inbox.front();
  take_open_batch(message);
  sender_ = message.producer.get();
  const bool is_done = deliver(input, message);
  sender_ = nullptr;
  inbox.cti.store(graph().input_cti(input), std::memory_order_relaxed);
  half_delivered_.reset();
  if (is_done) {
    inbox.pop();
  } else if (options_.internal.journal != nullptr) {
    half_delivered_ = input;
  }
}

/// False if some of the message is left.
bool Dispatcher::deliver(std::size_t input, Message& message) {
  if (const auto* sync = std::get_if<Message::Sync>(&message.body)) {
    sync->done();
    return true;
  }
  Entry entry{.body = std::move(std::get<Entry::Body>(message.body)),
              .time = message.arrival == kAlways ? now_ : message.arrival,
              .input = input,
              .original = message.original,
              .position = message.position};
  if (sender_ != nullptr) {
    entry.producer = sender_->id;
    entry.sender = sender_->options.name;
    const Schema& schema = *inputs_[input].schema;
    if (sender_->schema != inputs_[input].schema && *sender_->schema != schema &&
        !message.is_fitted)
      fit_columns(entry.body, *sender_->schema, schema);
    message.is_fitted = true;
  }
  if (!half_delivered_) note(entry);
  const auto* events = entry.as<EventBatch>();
  gathered_ += events == nullptr ? 1 : std::min(events->size(), options_.batch_size);
  const bool is_done = run_.take(entry);
  if (entry.as<Entry::End>() && is_observing_) stop_observing_if_all_ended();
  if (!is_done) message.body = std::move(entry.body);
  return is_done;
}

void Dispatcher::note(const Entry& entry) {
  if (options_.internal.journal == nullptr) return;
  options_.internal.journal->note(entry);
  is_unsettled_ = true;
}

bool Dispatcher::is_finished() const {
  for (std::size_t input = 0; input < inputs_.size(); ++input) {
    if (graph().input_cti(input) != kForever) return false;
  }
  return !is_observing_ && own_entries_.empty() && !is_unsettled_ && !graph().has_work();
}

void Dispatcher::update(Stats& stats) const {
  graph().update(stats);
  auto next = stats.inputs.begin();
  for (std::size_t input = 0; input < inputs_.size(); ++input) {
    if (!plan().inputs[input].used) continue;
    next->queued_bytes = inputs_[input].inbox->bytes();
    next++->is_paused = is_paused(input);
  }
}

}  // namespace whilst::detail
