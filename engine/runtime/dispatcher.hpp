#pragma once

#include <whilst/runtime.hpp>

#include "engine/runtime/arrivals.hpp"
#include "engine/runtime/inbox.hpp"
#include "engine/runtime/query_run.hpp"

namespace whilst::detail {

/// Takes messages from the inboxes into the graph, and lets it work. One thread at a time calls it.
class Dispatcher {
 public:
  using Inboxes = std::vector<std::shared_ptr<Inbox>>;

  /// The plan and the options must outlive it. `now` is when the run begins.
  Dispatcher(const PlannedQuery& plan, const RuntimeOptions& options, const Inboxes& inboxes,
             Time now);

  /// Does one bounded piece of work. False if there was none.
  bool step();
  /// Whether every input has ended and every result has been delivered.
  bool is_finished() const;

  bool follows_clock() const;
  /// Queues a reading of the clock. Unless it `must`, not behind an earlier one.
  void tick(Time now, bool must);
  /// Calls `done` once all that has been sent is taken in, but for that of paused inputs, and the
  /// graph has no work.
  void after_all_sent(std::function<void()> done);
  /// Ends `observed()` at `now`, takes in what has been sent but nothing later, and calls `done`.
  void shut_down(Time now, std::function<void()> done);

  /// Call it only from one of those `done`s, or after that of `shut_down`.
  Checkpoint checkpoint() const { return run_.checkpoint(); }

  /// The same goes for this. Returns the new plan's inboxes, and closes those that are no longer
  /// needed.
  Inboxes reload(const PlannedQuery& plan, Reload reload, SavedRun description);
  /// What the input's newest producers send.
  void set_schema(std::size_t input, std::shared_ptr<const Schema> schema) {
    inputs_[input].schema = std::move(schema);
  }
  const QueryRun& run() const { return run_; }
  const Graph& graph() const { return run_.graph(); }
  const std::shared_ptr<Arrivals>& arrivals() const { return arrivals_; }
  void update(Stats& stats) const;

 private:
  struct Input {
    std::shared_ptr<Inbox> inbox;
    Inbox::Token token;
    bool follows_clock = false;
    std::shared_ptr<const Schema> schema{};
    std::uint64_t last_tick = 0;  // One more than its number.
    int times_passed_over = 0;
  };
  struct Barrier {
    std::vector<std::uint64_t> sent;
    std::function<void()> done;
  };

  bool is_paused(std::size_t input) const { return input < paused_.size() && paused_[input]; }
  const PlannedQuery& plan() const { return graph().plan(); }
  RuntimeOptions run_options();
  void fit_to_plan();
  bool gather();
  bool pass_barrier();
  std::optional<std::size_t> choose_input();
  void deliver(std::size_t input);
  bool deliver(std::size_t input, Message& message);
  void note(const Entry& entry);
  void report(const Reject& reject) const;
  void stop_observing_if_all_ended();

  const RuntimeOptions& options_;
  QueryRun run_;
  std::vector<Input> inputs_;
  std::shared_ptr<Arrivals> arrivals_ = std::make_shared<Arrivals>();
  /// The entries that belong to no input. They go ahead of the inboxes.
  std::deque<Entry> own_entries_;
  std::deque<Barrier> barriers_;
  std::vector<bool> paused_;
  bool may_pause_;
  /// Not where each entry's results are logged, or each CTI is passed on.
  bool may_gather_ = false;
  std::size_t gathered_ = 0;              // Events since the graph last worked.
  const ProducerInfo* sender_ = nullptr;  // Of the message that is being delivered.
  Time now_;
  bool is_observing_ = false;

  /// A journal has a message as one entry, so nothing may come between the parts of this input's.
  std::optional<std::size_t> half_delivered_;
  bool is_unsettled_ = false;
};

}  // namespace whilst::detail
