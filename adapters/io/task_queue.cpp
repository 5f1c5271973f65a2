#include "adapters/io/task_queue.hpp"

#include <utility>

namespace whilst {

bool TaskQueue::push(Task task) {
  std::unique_lock lock(mutex_);
  // Once it is full it waits for half to go, so that the threads take turns less often.
  if (tasks_.size() == kMostTasks)
    changed_.wait(lock, [this] { return tasks_.size() <= kMostTasks / 2 || is_closed_; });
  if (is_closed_) return false;
  tasks_.push_back(std::move(task));
  changed_.notify_one();
  return true;
}

TaskQueue::Task TaskQueue::pop() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [this] { return !tasks_.empty() || is_closed_; });
  if (is_closed_) return nullptr;
  Task task = std::move(tasks_.front());
  tasks_.pop_front();
  if (tasks_.size() == kMostTasks / 2) changed_.notify_one();
  return task;
}

void TaskQueue::close() {
  const std::scoped_lock lock(mutex_);
  is_closed_ = true;
  tasks_.clear();
  changed_.notify_all();
}

}  // namespace whilst
