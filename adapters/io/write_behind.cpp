#include "adapters/io/write_behind.hpp"

#include <future>

namespace whilst {

void WriteBehind::run() {
  try {
    while (const TaskQueue::Task task = queue_.pop()) task();
  } catch (...) {
    error_ = std::current_exception();
    queue_.close();
  }
}

void WriteBehind::post(TaskQueue::Task task) {
  if (!queue_.push(std::move(task))) std::rethrow_exception(error_);
}

void WriteBehind::wait() {
  // The future is ready too if the task is dropped, and a further one then brings the error.
  auto done = std::make_shared<std::promise<void>>();
  const std::future<void> future = done->get_future();
  post([done = std::move(done)] { done->set_value(); });
  future.wait();
  post([] {});
}

}  // namespace whilst
