#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>

namespace whilst {

/// Hands tasks from one thread to another, in order, and holds the first back when it is far ahead.
class TaskQueue {
 public:
  using Task = std::function<void()>;

  /// Waits for room. False if the queue is closed.
  bool push(Task task);
  /// Waits for a task. It is empty if the queue is closed.
  Task pop();
  /// Drops what is queued.
  void close();

 private:
  static constexpr std::size_t kMostTasks = 16;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Task> tasks_;
  bool is_closed_ = false;
};

}  // namespace whilst
