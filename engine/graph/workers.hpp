#pragma once

#include <atomic>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace whilst {

class Operator;

/// Threads that do a graph's jobs. The graph's own thread joins in whenever it must wait for one.
class Workers {
 public:
  /// One lock guards all that jobs share with the graph.
  using Lock = std::unique_lock<std::mutex>;

  class Job {
   public:
    Job() = default;
    Job(const Job&) = delete;
    Job& operator=(const Job&) = delete;
    virtual ~Job() = default;

    /// Both are called with the lock held. `run` lets go of it for a bounded piece of work, during
    /// which the job is not ready.
    virtual bool is_ready() const = 0;
    virtual void run(Lock& lock) noexcept = 0;
  };

  /// `count` is that of the threads beside the graph's. None starts before the first `wake`.
  explicit Workers(std::size_t count) : count_(count) {}
  Workers(const Workers&) = delete;
  Workers& operator=(const Workers&) = delete;
  /// Waits for the pieces that are being run.
  ~Workers();

  /// The job must outlive this, or be removed while it is not running.
  void add(Job& job, const Operator& owner);
  void remove_jobs_of(const Operator& owner);

  Lock lock() { return Lock(mutex_); }
  /// Says, with the lock held, that a job may have become ready.
  void wake();
  /// Runs `wanted`, or while that is taken any other job, until `is_done`.
  void work_until(Lock& lock, Job& wanted, const std::function<bool()>& is_done);

 private:
  void serve(std::size_t first_job);
  /// Runs a piece of the first job that is ready, from `next` on, or else waits for a change.
  void run_or_wait(Lock& lock, std::size_t& next);
  void note_change();
  void await_change(Lock& lock);

  std::size_t count_;
  std::vector<std::pair<Job*, const Operator*>> jobs_;
  std::vector<std::thread> threads_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::atomic<std::uint64_t> changes_ = 0;
  bool is_stopping_ = false;
};

}  // namespace whilst
