#pragma once

#include <condition_variable>
#include <mutex>

#include "engine/runtime/dispatcher.hpp"
#include "engine/runtime/feed.hpp"
#include "engine/runtime/host_loop.hpp"

namespace whilst::detail {

/// Decides which thread runs the dispatcher and when, and how the run ends. Any thread may call
/// it. Handlers and producers hold it weakly, so it goes with its Runtime or the turn under way.
class Driver : public std::enable_shared_from_this<Driver> {
 public:
  /// With no loop, the host steps it. Call `start` next.
  Driver(std::unique_ptr<HostLoop> loop, const Plan& plan, RuntimeOptions options);
  void start();
  /// Stops, waits for another thread's turn to end, and lets go of the loop.
  void leave();

  const Plan& plan() const { return plan_; }
  std::unique_ptr<Feed> open_feed(std::string_view input, ProducerOptions options);

  /// Says that there may be work.
  void wake();
  /// If this thread could wait for room for good, does what it can instead, and returns true.
  bool work_for_room(const Inbox& inbox);

  // As in Runtime:
  bool step();
  void drain();
  void end_inputs();
  void shut_down();
  void stop();
  void wait();
  bool is_over() const;
  std::exception_ptr error() const;
  Checkpoint checkpoint();
  void checkpoint(std::function<void(const Checkpoint&)> take);
  Stats stats();
  void open_events(const std::string& output, std::function<void(const EventBatch&)> take);
  void reload(const Plan& plan);

  // As in between_steps.hpp:
  void between_steps(const std::function<void(const QueryRun&)>& action);
  void switch_to(const Plan& plan, Reload reload, SavedRun description);

  bool is_stopped() const { return is_stopped_.load(std::memory_order_relaxed); }

 private:
  class Turn;

  std::shared_ptr<const InputPort> make_port(std::size_t input);
  void keep_time();
  Dispatcher::Inboxes inboxes() const;
  bool is_in_own_turn() const;
  bool must_work_itself() const;
  void refuse_in_callback(std::string_view call) const;
  void rethrow() const;

  /// Runs `work` in a turn, and ends the run if it throws. False if it was not run to its end, or
  /// says that it found nothing to do.
  bool in_turn(const std::function<bool()>& work);
  void take_turn_on_loop();
  bool step_in_turn();
  void tick(bool must);
  void run_task(std::function<void()> task);
  bool run_next_task();
  /// Calls `action` in a turn, once all that has been sent is taken in, and waits for that.
  void wait_for_all_sent(bool reads_clock, std::function<void()> action);
  void publish();
  void fail(std::exception_ptr error);
  void set_over();
  void wait_until(const std::function<bool()>& is_done);

  std::unique_ptr<HostLoop> loop_;
  RuntimeOptions options_;
  // A reload changes these three, in a turn and with `mutex_` held.
  Plan plan_;
  Dispatcher::Inboxes inboxes_;
  std::vector<std::shared_ptr<const InputPort>> ports_;
  std::atomic<ProducerId> last_producer_ = 0;
  std::atomic<bool> is_stopped_ = false;
  std::atomic<std::uint64_t> wakes_ = 0;  // Not zero while a turn is posted or under way.
  std::atomic<bool> tick_is_due_ = false;
  std::atomic<std::thread::id> stepper_ = std::this_thread::get_id();

  std::mutex turn_mutex_;  // Guards these four.
  Dispatcher dispatcher_;
  Duration last_tick_;
  bool is_shut_down_ = false;
  bool is_ticking_ = false;

  mutable std::mutex mutex_;  // Guards the rest, and is never held while the host's code runs.
  std::condition_variable changed_;
  std::deque<std::function<void()>> tasks_;
  std::atomic<bool> has_tasks_ = false;
  Stats stats_;
  std::exception_ptr error_;
  bool is_over_ = false;
};

}  // namespace whilst::detail
