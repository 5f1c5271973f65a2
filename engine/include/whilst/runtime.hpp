#pragma once

#include <exception>
#include <functional>
#include <memory>
#include <optional>
#include <string_view>
#include <whilst/checkpoint.hpp>
#include <whilst/clock.hpp>
#include <whilst/plan.hpp>
#include <whilst/producer.hpp>
#include <whilst/stats.hpp>

namespace boost::asio {
class io_context;
}

namespace whilst {

namespace detail {
class Driver;
class Journal;
class Profile;
class Trace;

/// What the program `whilst` watches a run with.
struct Hooks {
  Journal* journal = nullptr;
  Trace* trace = nullptr;
  Profile* profile = nullptr;
  /// Whether passing the memory limit ends only the outputs that are to blame.
  bool suspends_outputs = false;
  /// For a QueryRun, as in Graph::Options. A Runtime sets the first itself.
  bool is_reloadable = false;
  std::optional<Time> fills_from{};
};
}  // namespace detail

struct RuntimeOptions {
  static constexpr std::size_t kMaxBatchSize = std::size_t{1} << 20U;
  static constexpr std::size_t kMaxThreads = 128;

  /// About how many events an operator handles at once. It never changes an answer.
  std::size_t batch_size = 4096;
  /// With more than one, joins and aggregates share their keys among that many. Callbacks and user
  /// code stay on the runtime's thread. Answers do not change, and a checkpoint fits any number.
  std::size_t threads = 1;
  /// Whether to run Plan::live. By default a runtime on a loop does, and a stepped one does not.
  std::optional<bool> live{};
  /// How much may be queued for each input before it is full.
  std::size_t queue_bytes = std::size_t{4} << 20U;
  /// In a live run, an input is paused when this much of it waits in a join for another input.
  std::size_t backlog_bytes = std::size_t{256} << 20U;
  /// For all that the run holds. The queues shrink to fit, and events that wait to be sorted go to
  /// disk. If the operators still need more, the run fails with an error that names the largest.
  std::optional<std::size_t> memory_limit{};
  /// Where those events go, in files with no name. By default the system's temporary folder.
  std::string spill_folder{};
  /// Null for the system's.
  std::shared_ptr<const Clock> clock{};
  /// How often the clock is read, if anything follows it.
  Duration tick = std::chrono::milliseconds(10);
  /// To go on from where another run of the same query was. For any other query, making the
  /// Runtime throws QueryError.
  std::optional<Checkpoint> restore{};

  /// Told of every late, adjusted and bad record, but for one that fails the run with RejectError.
  std::function<void(const Reject&)> on_reject{};
  /// Told of the error that ends the run.
  std::function<void(const std::exception&)> on_error{};
  /// Called whenever the loop has caught up with all that was sent: the moment to send more, or to
  /// flush what the subscribers have written. Only a runtime on a loop calls it.
  std::function<void()> on_idle{};
  /// Given each reading of the clock: the moment for a source that follows it to send.
  std::function<void(Timestamp)> on_tick{};

  /// Whether a live run keeps what `Runtime::reload` needs: a copy of the events that are live.
  bool reloadable = true;

  /// Not part of the public interface.
  detail::Hooks internal{};
};

/// Asks for a Runtime with a thread and a loop of its own.
struct OwnLoop {};
inline constexpr OwnLoop own_loop;

/// One run of a plan. Any thread may call it, and so may its callbacks unless a call says
/// otherwise. Callbacks run one at a time, on a thread of the loop or on the one that steps.
///
/// A RunError, or an exception from a callback, ends the run. It goes to `on_error`, stays in
/// `error`, and comes out of `step`, `drain` and `wait`. It never comes out of the loop.
class Runtime {
 public:
  /// With no loop: nothing happens until `step` or `drain` is called.
  explicit Runtime(const Plan& plan, RuntimeOptions options = {});
  /// Posts its work to `loop` in pieces, so that other handlers get their turn, and keeps the
  /// loop's `run` from returning until the run is over. The loop must outlive it.
  Runtime(boost::asio::io_context& loop, const Plan& plan, RuntimeOptions options = {});
  Runtime(OwnLoop /*tag*/, const Plan& plan, RuntimeOptions options = {});
  Runtime(const Runtime&) = delete;
  Runtime& operator=(const Runtime&) = delete;
  /// Stops, and waits for a callback that is running on another thread.
  ~Runtime();

  /// A new way into an input. Throws QueryError if there is no such input, or `T` does not have
  /// its columns.
  template <class T = Record>
  Producer<T> producer(std::string_view input, ProducerOptions options = {}) {
    BatchProducer batches = open_producer(input, std::move(options));
    detail::Codec<T>::check(batches.schema(), input);
    return Producer<T>(std::move(batches));
  }

  /// Does one bounded piece of work on this thread. False if there was none. Not for callbacks.
  bool step();
  /// Reads the clock, and returns once every result that it and the inputs so far allow has been
  /// delivered. Off the loop's threads, it waits for them to do that, unless the loop has been
  /// stopped: then this thread does the work, here and in `wait`. Not for callbacks.
  void drain();

  /// Ends every input after what has been sent. It is the end of time: every event ends or lasts
  /// forever, and all results are delivered.
  void end_inputs();
  /// Ends the run once what has been sent is taken in, and what the CTIs allow is delivered. Time
  /// does not end, so nothing is concluded from the silence. `observed()` does end.
  void shut_down();
  /// Ends the run at once. No further callback is begun, and what is queued is dropped.
  void stop();
  /// Returns when the run is over, as those three or an error make it. Not for callbacks.
  void wait();
  bool is_over() const;
  /// Null unless an error has ended the run.
  std::exception_ptr error() const;

  /// The state once all that has been sent is taken in, but for what waits at a paused input, and
  /// its results are delivered. It works after a `shut_down` too, but throws RunError if the run
  /// was stopped otherwise. Not for callbacks.
  Checkpoint checkpoint();
  /// The same without waiting. `take` is called between two callbacks of the outputs: a restored
  /// run gives just the results that come after it. It is not called if the run is stopped or shut
  /// down first. If user code cannot be saved, that ends the run.
  void checkpoint(std::function<void(const Checkpoint&)> take);

  /// Goes on with another plan, once all that has been sent is taken in. Outputs and inputs are
  /// known by their names, and producers stay open. An unchanged output misses nothing, and a
  /// changed one keeps the state of its unchanged parts, and the open results that still hold.
  /// Throws QueryError, and changes nothing, if the plan cannot be run live or this run is not
  /// `reloadable`. Not for callbacks.
  void reload(const Plan& plan);

  /// On a loop they are as of its last turn, so this never waits for the query.
  Stats stats() const;
  /// The plan that is being run, which has the warnings for a live run if this is one. The
  /// reference is valid until the next `reload`.
  const Plan& plan() const;
  /// Gives `take` the start edges that an output has delivered and not yet ended, as a callback
  /// between two of the output's own. Throws QueryError unless the output `keeps_open_events`.
  void open_events(std::string_view output, std::function<void(const EventBatch&)> take);

  detail::Driver& internals() const { return *driver_; }

 private:
  BatchProducer open_producer(std::string_view input, ProducerOptions options);

  std::shared_ptr<detail::Driver> driver_;
};

}  // namespace whilst
