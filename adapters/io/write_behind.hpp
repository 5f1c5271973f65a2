#pragma once

#include <thread>

#include "adapters/io/task_queue.hpp"

namespace whilst {

/// Does tasks on another thread, in order. What one throws comes out of a later call, and no more
/// are done.
class WriteBehind {
 public:
  WriteBehind() : thread_(&WriteBehind::run, this) {}
  WriteBehind(const WriteBehind&) = delete;
  WriteBehind& operator=(const WriteBehind&) = delete;
  ~WriteBehind() { queue_.close(); }

  void post(TaskQueue::Task task);
  /// Until all have been done.
  void wait();

 private:
  void run();

  TaskQueue queue_;
  std::exception_ptr error_;  // Set before the queue is closed.
  std::jthread thread_;
};

}  // namespace whilst
