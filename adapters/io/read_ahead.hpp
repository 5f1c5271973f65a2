#pragma once

#include <thread>

#include "adapters/io/task_queue.hpp"

namespace whilst {

/// Does a job's steps on another thread, ahead of its owner. What they have to tell the rest of the
/// program is put off until the owner comes to that step, so that all happens in the usual order.
class ReadAhead {
 public:
  ReadAhead() = default;
  ReadAhead(const ReadAhead&) = delete;
  ReadAhead& operator=(const ReadAhead&) = delete;
  ~ReadAhead() { queue_.close(); }

  /// `step` returns whether there are more.
  void start(std::function<bool()> step);
  bool has_started() const { return has_started_; }

  /// For a step: does the task at once, unless this has started.
  void later(TaskQueue::Task task) { has_started_ ? put_off_.push_back(std::move(task)) : task(); }
  /// Does what the next step put off, and returns or throws what it did.
  bool take_step();

 private:
  bool has_started_ = false;
  bool has_more_ = true;  // As of the steps that have been taken.
  std::vector<TaskQueue::Task> put_off_;
  TaskQueue queue_;
  std::jthread thread_;
};

}  // namespace whilst
