#pragma once

#include <deque>
#include <future>
#include <mutex>
#include <utility>

#include "engine/threads/executor.hpp"

namespace whilst {

/// Gives tasks to an executor, and takes their results in the order of the tasks. One thread owns
/// it, and keeps it within its capacity. While that thread waits, it runs the executor's tasks too.
template <class Result>
class Channel {
 public:
  enum class Order : std::uint8_t {
    /// One task at a time, and none after one that has thrown.
    serial,
    parallel,
  };

  /// The executor must outlive this.
  Channel(Executor& executor, std::size_t capacity, Order order)
      : capacity_(capacity), queue_(std::make_shared<Queue>(executor, order)) {}
  Channel(const Channel&) = delete;
  Channel& operator=(const Channel&) = delete;
  ~Channel() { clear(); }

  bool empty() const { return results_.empty(); }
  bool is_full() const { return results_.size() >= capacity_; }

  void push(std::function<Result()> task) {
    const std::scoped_lock lock(queue_->mutex);
    results_.push_back(queue_->tasks.emplace_back(Entry{std::move(task)}).result.get_future());
    if (queue_->order == Order::parallel || !std::exchange(queue_->is_busy, true)) post(queue_);
  }

  /// The result of the oldest task, or what that threw.
  Result pop() {
    std::future<Result> oldest = std::move(results_.front());
    results_.pop_front();
    const auto is_ready = [&] {
      return oldest.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
    };
    while (!is_ready() && queue_->executor.help()) {
    }
    return oldest.get();
  }

  /// Pops them all.
  void drain() {
    while (!empty()) pop();
  }

  /// Drops the tasks that have not begun, and waits for the others.
  void clear() {
    {
      const std::scoped_lock lock(queue_->mutex);
      queue_->tasks.clear();
    }
    for (const std::future<Result>& result : std::exchange(results_, {})) result.wait();
  }

 private:
  struct Entry {
    std::function<Result()> task;
    std::promise<Result> result{};
  };
  struct Queue {
    Queue(Executor& runner, Order how) : executor(runner), order(how) {}

    Executor& executor;
    Order order;
    std::mutex mutex;
    std::deque<Entry> tasks;
    bool is_busy = false;
    std::exception_ptr error;
  };

  static void post(const std::shared_ptr<Queue>& queue) {
    queue->executor.post([queue] { run_next(queue); });
  }

  static void run_next(const std::shared_ptr<Queue>& queue) {
    std::unique_lock lock(queue->mutex);
    queue->is_busy = !queue->tasks.empty();
    if (!queue->is_busy) return;
    Entry entry = std::move(queue->tasks.front());
    queue->tasks.pop_front();
    const std::exception_ptr earlier = queue->error;
    lock.unlock();
    const std::exception_ptr error = run(std::move(entry), earlier);
    if (queue->order == Order::parallel) return;
    lock.lock();
    queue->error = error;
    post(queue);
  }

  /// Returns what it threw.
  static std::exception_ptr run(Entry entry, const std::exception_ptr& earlier) {
    try {
      if (earlier) std::rethrow_exception(earlier);
      entry.result.set_value(std::exchange(entry.task, {})());
      return nullptr;
    } catch (...) {
      entry.result.set_exception(std::current_exception());
      return std::current_exception();
    }
  }

  std::size_t capacity_;
  std::shared_ptr<Queue> queue_;
  std::deque<std::future<Result>> results_;
};

}  // namespace whilst
