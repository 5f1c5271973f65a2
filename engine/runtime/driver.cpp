#include "engine/runtime/driver.hpp"

#include <fmt/core.h>

#include <future>

#include "engine/plan/output_node.hpp"
#include "engine/plan/reloadable.hpp"
#include "engine/runtime/saved_run.hpp"
#include "engine/text/wording.hpp"

namespace whilst::detail {

/// The turns that this thread is in, from the innermost. A callback may run another runtime's.
struct TurnLink {
  const Driver* driver;
  const TurnLink* outer;
};

namespace {

constexpr int kStepsPerTurn = 16;

/// Leaves a step whose run has been stopped. It is no std::exception, so that nothing on the way
/// takes it for an error.
struct Stopped {};

RuntimeOptions checked(RuntimeOptions options, const Plan& plan, bool has_loop) {
  const std::size_t inputs = plan.inputs().size();
  options.live = options.live.value_or(has_loop) || plan.internals().is_live;
  options.internal.is_reloadable = *options.live && options.reloadable;
  if (options.queue_bytes == 0) throw QueryError("`queue_bytes` must be more than zero");
  if (options.tick <= Duration::zero()) throw QueryError("`tick` must be more than zero");
  if (options.clock == nullptr) options.clock = std::make_shared<Clock>();
  if (const std::optional<std::size_t> limit = options.memory_limit) {
    options.queue_bytes = std::min(options.queue_bytes, *limit / 16 / (inputs + 1) + 1);
    options.backlog_bytes = std::min(options.backlog_bytes, *limit / 4 / (inputs + 1));
  }
  return options;
}

Plan plan_to_run(const Plan& plan, const RuntimeOptions& options) {
  Plan chosen = plan;
  if (options.internal.is_reloadable && !plan.internals().recipe.applied.contains(kPlanningApart)) {
    chosen = reloadable(plan);
  } else if (options.live == true) {
    chosen = plan.live();
  }
  return options.restore ? plan_as_saved(chosen, options.restore->internals()) : chosen;
}

/// Its number among the outputs.
std::size_t find_output_with_open_events(const PlannedQuery& plan, std::string_view name) {
  std::vector<std::string> names;
  for (const PlannedNode& planned : plan.nodes) {
    const auto* output = planned.node->as<OutputNode>();
    if (output == nullptr) continue;
    names.push_back(output->name());
    if (!same_name(output->name(), name)) continue;
    if (output->options().keeps_open_events) return names.size() - 1;
    throw QueryError(fmt::format("output {} needs the option `keeps_open_events`", quote(name)));
  }
  throw QueryError(fmt::format("no output {}{}", quote(name), suggest(name, names, "there is")));
}

Dispatcher::Inboxes make_inboxes(std::size_t count, std::size_t limit_bytes) {
  Dispatcher::Inboxes inboxes;
  while (inboxes.size() < count) inboxes.push_back(std::make_shared<Inbox>(limit_bytes));
  return inboxes;
}

void report(const std::exception_ptr& error,
            const std::function<void(const std::exception&)>& on_error) {
  try {
    std::rethrow_exception(error);
  } catch (const std::exception& known) {
    on_error(known);
  } catch (...) {
    on_error(RunError("a callback threw something that is no std::exception"));
  }
}

thread_local const TurnLink* innermost_turn = nullptr;

}  // namespace

void leave_if_stopped() {
  if (innermost_turn != nullptr && innermost_turn->driver->is_stopped()) throw Stopped();
}

/// While it lasts, this thread alone may use the dispatcher and call the host's code.
class Driver::Turn {
 public:
  explicit Turn(Driver& driver) : lock_(driver.turn_mutex_), link_{&driver, innermost_turn} {
    innermost_turn = &link_;
  }
  Turn(const Turn&) = delete;
  Turn& operator=(const Turn&) = delete;
  ~Turn() { innermost_turn = link_.outer; }

 private:
  std::scoped_lock<std::mutex> lock_;
  TurnLink link_;
};

Driver::Driver(std::unique_ptr<HostLoop> loop, const Plan& plan, RuntimeOptions options)
    : loop_(std::move(loop)),
      options_(checked(std::move(options), plan, loop_ != nullptr)),
      plan_(plan_to_run(plan, options_)),
      inboxes_(make_inboxes(plan_.inputs().size(), options_.queue_bytes)),
      dispatcher_(plan_.internals(), options_, inboxes_, to_time(options_.clock->now())),
      last_tick_(options_.clock->uptime()) {
  options_.restore.reset();
  dispatcher_.update(stats_);
}

void Driver::start() {
  for (std::size_t i = 0; i < inboxes_.size(); ++i) {
    ports_.push_back(make_port(i));
    dispatcher_.set_schema(i, ports_[i]->schema);
  }
  keep_time();
  wake();
}

std::shared_ptr<const InputPort> Driver::make_port(std::size_t input) {
  const auto& spec = plan_.internals().specs[input];
  const bool has_journal = options_.internal.journal != nullptr;
  const bool needs_arrivals =
      spec->is_held_to_clock() || spec->options.idle || spec->options.arrival || has_journal;
  return std::make_shared<InputPort>(
      InputPort{plan_.inputs()[input], spec, options_.batch_size, has_journal,
                needs_arrivals ? options_.clock : nullptr, inboxes_[input], weak_from_this(),
                spec->options.arrival ? dispatcher_.arrivals() : nullptr,
                std::make_shared<const Schema>(spec->schema), options_.internal.is_reloadable});
}

void Driver::keep_time() {
  const bool needs_ticks = loop_ != nullptr && (dispatcher_.follows_clock() || options_.on_tick);
  if (!needs_ticks || std::exchange(is_ticking_, true)) return;
  loop_->repeat(options_.tick, [weak = weak_from_this()] {
    const auto driver = weak.lock();
    if (driver == nullptr) return;
    driver->tick_is_due_ = true;
    driver->wake();
  });
}

std::unique_ptr<Feed> Driver::open_feed(std::string_view input, ProducerOptions options) {
  std::unique_lock lock(mutex_);
  std::shared_ptr<const InputPort> port = ports_[plan_.internals().input_index(input)];
  lock.unlock();
  ProducerInfo info{++last_producer_, std::move(options), port->schema};
  return std::make_unique<Feed>(std::move(port), std::move(info));
}

bool Driver::is_in_own_turn() const {
  for (const TurnLink* turn = innermost_turn; turn != nullptr; turn = turn->outer) {
    if (turn->driver == this) return true;
  }
  return false;
}

bool Driver::must_work_itself() const {
  return loop_ == nullptr || loop_->runs_on_this_thread() || loop_->is_stopped();
}

void Driver::refuse_in_callback(std::string_view call) const {
  if (is_in_own_turn())
    throw QueryError(fmt::format("a runtime's `{}` cannot be called from its own callbacks", call));
}

bool Driver::in_turn(const std::function<bool()>& work) {
  const Turn turn(*this);
  if (is_stopped()) return false;
  try {
    return work();
  } catch (const Stopped&) {
    publish();
  } catch (...) {
    publish();
    fail(std::current_exception());
  }
  return false;
}

void Driver::wake() {
  if (loop_ == nullptr || is_stopped() || wakes_++ > 0) return;
  loop_->post([weak = weak_from_this()] {
    if (const auto driver = weak.lock()) driver->take_turn_on_loop();
  });
}

void Driver::take_turn_on_loop() {
  const std::uint64_t wakes = wakes_;
  const bool has_more = in_turn([&] {
    int steps = 0;
    while (steps < kStepsPerTurn && step_in_turn()) ++steps;
    publish();
    if (steps < kStepsPerTurn && options_.on_idle) options_.on_idle();
    return steps == kStepsPerTurn;
  });
  // If it was woken meanwhile, the turn may have missed the cause.
  if (!has_more && wakes_.fetch_sub(wakes) == wakes) return;
  wakes_ = 0;
  wake();
}

bool Driver::step_in_turn() {
  if (tick_is_due_.load(std::memory_order_relaxed) && tick_is_due_.exchange(false)) tick(false);
  const bool ran_task = run_next_task();
  leave_if_stopped();
  const bool worked = ran_task || dispatcher_.step();
  leave_if_stopped();
  return worked;
}

void Driver::tick(bool must) {
  last_tick_ = options_.clock->uptime();
  const Timestamp now = options_.clock->now();
  if (options_.on_tick) options_.on_tick(now);
  leave_if_stopped();
  dispatcher_.tick(to_time(now), must);
}

void Driver::run_task(std::function<void()> task) {
  {
    const std::scoped_lock lock(mutex_);
    tasks_.push_back(std::move(task));
    has_tasks_ = true;
  }
  wake();
}

bool Driver::run_next_task() {
  if (!has_tasks_) return false;
  std::unique_lock lock(mutex_);
  const std::function<void()> task = std::move(tasks_.front());
  tasks_.pop_front();
  has_tasks_ = !tasks_.empty();
  lock.unlock();
  task();
  return true;
}

void Driver::publish() {
  {
    const std::scoped_lock lock(mutex_);
    dispatcher_.update(stats_);
  }
  if (dispatcher_.is_finished()) set_over();
}

bool Driver::work_for_room(const Inbox& inbox) {
  if (is_in_own_turn()) return true;
  if (loop_ == nullptr ? stepper_ != std::this_thread::get_id() : !loop_->runs_on_this_thread())
    return loop_ != nullptr && loop_->awaits_this_thread();
  while (inbox.is_full() && in_turn([&] { return step_in_turn(); })) {
  }
  wake();
  return true;
}

bool Driver::step() {
  refuse_in_callback("step");
  stepper_ = std::this_thread::get_id();
  const bool worked = in_turn([&] {
    if (step_in_turn()) return true;
    const bool follows_clock = dispatcher_.follows_clock() || options_.on_tick;
    tick_is_due_ = follows_clock && options_.clock->uptime() - last_tick_ >= options_.tick;
    if (tick_is_due_ && step_in_turn()) return true;
    publish();
    return false;
  });
  rethrow();
  return worked;
}

void Driver::wait_until(const std::function<bool()>& is_done) {
  const auto is_done_or_stopped = [&] { return is_done() || is_stopped(); };
  for (std::unique_lock lock(mutex_); !is_done_or_stopped();) {
    lock.unlock();
    const bool works = must_work_itself();
    const bool worked = works && step();
    lock.lock();
    // What is left to do is up to other threads, or to the clock. Nothing tells of a loop's stop.
    if (!worked)
      changed_.wait_for(lock, std::chrono::milliseconds(works ? 1 : 100), is_done_or_stopped);
  }
}

void Driver::wait_for_all_sent(bool reads_clock, std::function<void()> action) {
  const auto is_done = std::make_shared<bool>(false);
  run_task([this, is_done, reads_clock, action = std::move(action)] {
    if (reads_clock) tick(true);
    dispatcher_.after_all_sent([this, is_done, action] {
      action();
      const std::scoped_lock lock(mutex_);
      *is_done = true;
      changed_.notify_all();
    });
  });
  wait_until([&] { return *is_done; });
  rethrow();
}

void Driver::drain() {
  refuse_in_callback("drain");
  wait_for_all_sent(true, [this] { publish(); });
}

Checkpoint Driver::checkpoint() {
  refuse_in_callback("checkpoint");
  // The task keeps what it throws for this thread, so that the run goes on.
  const auto task = std::make_shared<std::packaged_task<Checkpoint()>>(
      [this] { return dispatcher_.checkpoint(); });
  std::future<Checkpoint> taken = task->get_future();
  wait_for_all_sent(false, [task] { (*task)(); });
  if (taken.wait_for(Duration::zero()) == std::future_status::ready) return taken.get();
  const Turn turn(*this);
  if (is_shut_down_) return dispatcher_.checkpoint();
  throw RunError("the run was stopped in the middle of its work, so it has no checkpoint");
}

void Driver::checkpoint(std::function<void(const Checkpoint&)> take) {
  run_task([this, take = std::move(take)] {
    dispatcher_.after_all_sent([this, take] { take(dispatcher_.checkpoint()); });
  });
}

void Driver::between_steps(const std::function<void(const QueryRun&)>& action) {
  std::exception_ptr refusal;
  bool has_run = false;
  const auto attempt = [&] {
    has_run = true;
    try {
      action(dispatcher_.run());
    } catch (const QueryError&) {
      refusal = std::current_exception();
    }
  };
  // A stop ends the wait, but not a turn that is under way.
  const auto await_turn = [this] { const Turn turn(*this); };
  try {
    wait_for_all_sent(true, attempt);
  } catch (...) {
    await_turn();
    throw;
  }
  if (is_stopped()) await_turn();
  if (refusal) std::rethrow_exception(refusal);
  if (!has_run) throw RunError("the run is over");
}

void Driver::reload(const Plan& plan) {
  refuse_in_callback("reload");
  if (!options_.internal.is_reloadable)
    throw QueryError("only a run that is `live` and `reloadable` can be reloaded");
  const Plan next = reloadable(plan);
  SavedRun description = describe_run(next.internals());
  between_steps([&](const QueryRun& /*run*/) {
    switch_to(next, {.now = to_time(options_.clock->now())}, std::move(description));
  });
}

void Driver::switch_to(const Plan& plan, Reload reload, SavedRun description) {
  Dispatcher::Inboxes inboxes =
      dispatcher_.reload(plan.internals(), std::move(reload), std::move(description));
  {
    const std::scoped_lock lock(mutex_);
    plan_ = plan;
    inboxes_ = std::move(inboxes);
    ports_.clear();
    for (std::size_t i = 0; i < inboxes_.size(); ++i) {
      ports_.push_back(make_port(i));
      dispatcher_.set_schema(i, ports_[i]->schema);
    }
    stats_ = {.peak_state_bytes = stats_.peak_state_bytes};
    dispatcher_.update(stats_);
  }
  keep_time();
}

Dispatcher::Inboxes Driver::inboxes() const {
  const std::scoped_lock lock(mutex_);
  return inboxes_;
}

void Driver::wait() {
  refuse_in_callback("wait");
  wait_until([&] { return is_over_; });
  // The turn that ended the run may not be done with the host's callbacks.
  if (is_stopped()) const Turn turn(*this);
  rethrow();
}

void Driver::end_inputs() {
  for (const auto& inbox : inboxes()) inbox->close(true);
  wake();
}

void Driver::shut_down() {
  run_task([this] {
    const Timestamp now = options_.clock->now();
    if (options_.on_tick) options_.on_tick(now + Duration(1));
    leave_if_stopped();
    dispatcher_.shut_down(to_time(now), [this] {
      is_shut_down_ = true;
      stop();
    });
  });
}

void Driver::stop() {
  is_stopped_ = true;
  for (const auto& inbox : inboxes()) inbox->close(false);
  set_over();
}

void Driver::fail(std::exception_ptr error) {
  // If the host has stopped the run, what `on_error` refers to may be gone.
  const bool is_news = !is_stopped();
  {
    const std::scoped_lock lock(mutex_);
    error_ = error;
  }
  stop();
  try {
    if (is_news && options_.on_error) report(error, options_.on_error);
  } catch (...) {  // NOLINT(bugprone-empty-catch): the run has its error, and the loop takes none.
  }
}

void Driver::set_over() {
  if (loop_ != nullptr) loop_->release();
  const std::scoped_lock lock(mutex_);
  is_over_ = true;
  changed_.notify_all();
}

void Driver::leave() {
  stop();
  if (!is_in_own_turn()) const Turn turn(*this);
  if (loop_ != nullptr) loop_->leave();
}

bool Driver::is_over() const {
  const std::scoped_lock lock(mutex_);
  return is_over_;
}

std::exception_ptr Driver::error() const {
  const std::scoped_lock lock(mutex_);
  return error_;
}

void Driver::rethrow() const {
  if (!is_stopped()) return;
  if (const std::exception_ptr failure = error()) std::rethrow_exception(failure);
}

Stats Driver::stats() {
  if (loop_ == nullptr && !is_in_own_turn()) {
    const Turn turn(*this);
    publish();
  }
  const std::scoped_lock lock(mutex_);
  return stats_;
}

void Driver::open_events(const std::string& output, std::function<void(const EventBatch&)> take) {
  {
    const std::scoped_lock lock(mutex_);
    find_output_with_open_events(plan_.internals(), output);
  }
  const auto give = [this, output, take = std::move(take)] {
    std::optional<std::size_t> number;
    try {
      number = find_output_with_open_events(plan_.internals(), output);
    } catch (const QueryError&) {  // NOLINT(bugprone-empty-catch): a reload has ended its events.
    }
    take(number ? dispatcher_.graph().sink(*number).open_events() : EventBatch());
  };
  run_task([this, give] { dispatcher_.after_all_sent(give); });
}

}  // namespace whilst::detail
