#pragma once

#include <functional>
#include <mutex>
#include <utility>
#include <vector>

namespace whilst {

/// A run on types that were inferred from samples. Until the files have borne those out, it may
/// have to start again, and so holds back all that it could not take back.
class Attempt {
 public:
  using Task = std::function<void()>;

  explicit Attempt(std::size_t sample_events) : sample_events_(sample_events) {}

  std::size_t sample_events() const { return sample_events_; }

  /// Does it now if the attempt is settled, and otherwise then. Any thread may call it.
  void act(Task task) {
    const std::scoped_lock lock(mutex_);
    is_settled_ ? task() : held_.push_back(std::move(task));
  }
  /// From now on it stands, whatever comes of it.
  void settle() {
    const std::scoped_lock lock(mutex_);
    is_settled_ = true;
    for (const Task& task : std::exchange(held_, {})) task();
  }
  bool is_settled() const { return is_settled_; }

  /// Says that an input's types are those of a sample.
  void note_sample() { has_sample_ = true; }
  /// Whether a failure may be the samples' fault.
  bool is_in_doubt() const { return has_sample_ && !is_settled_; }

 private:
  std::size_t sample_events_;
  std::mutex mutex_;
  std::vector<Task> held_;
  bool has_sample_ = false;
  bool is_settled_ = false;
};

}  // namespace whilst
