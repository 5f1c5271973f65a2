#pragma once

#include <functional>
#include <memory>
#include <string_view>
#include <whilst/plan.hpp>
#include <whilst/producer.hpp>
#include <whilst/stats.hpp>

namespace boost::asio {
class io_context;
}

namespace whilst {

struct RuntimeOptions {
  static constexpr std::size_t kMaxBatchSize = std::size_t{1} << 20U;

  /// About how many events an operator handles at once. It never changes an answer.
  std::size_t batch_size = 2048;
  /// Told of every late, adjusted and bad record, but for one that fails the run with RejectError.
  std::function<void(const Reject&)> on_reject{};
  /// Called whenever the loop has caught up with all that was sent: the moment to send more, or to
  /// flush what the subscribers have written. Only a runtime on a loop calls it.
  std::function<void()> on_idle{};
};

/// One run of a plan. It belongs to one thread, on which its callbacks run too.
///
/// A RunError, or an exception from a callback, ends the run. It comes out of `step` or `drain`,
/// or out of the loop's `run`.
class Runtime {
 public:
  /// With no loop: nothing happens until `step` or `drain` is called.
  explicit Runtime(const Plan& plan, RuntimeOptions options = {});
  /// Posts its work to `loop`, in pieces, so that other handlers get their turn. The loop must
  /// outlive it.
  Runtime(boost::asio::io_context& loop, const Plan& plan, RuntimeOptions options = {});
  Runtime(const Runtime&) = delete;
  Runtime& operator=(const Runtime&) = delete;
  /// Drops what has not been done. In a callback, the step under way is finished first.
  ~Runtime();

  /// Throws QueryError if there is no such input, or `T` does not have its columns.
  template <class T = Record>
  Producer<T> producer(std::string_view input) {
    BatchProducer batches = find_producer(input);
    detail::Codec<T>::check(batches.schema(), input);
    return Producer<T>(std::move(batches));
  }

  /// Does one bounded piece of work. False if there was none to do.
  bool step();
  /// Steps until every result that the inputs so far allow has been delivered.
  void drain();

  /// Whether every input is closed and every result delivered.
  bool finished() const;
  /// How many events wait in joins for another input to catch up.
  std::size_t backlog() const;
  Stats stats() const;

 private:
  BatchProducer find_producer(std::string_view input);

  std::shared_ptr<detail::RuntimeState> state_;
};

}  // namespace whilst
