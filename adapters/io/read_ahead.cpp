#include "adapters/io/read_ahead.hpp"

#include <utility>

namespace whilst {

void ReadAhead::start(std::function<bool()> step) {
  has_started_ = true;
  thread_ = std::jthread([this, step = std::move(step)] {
    for (bool has_more = true; has_more;) {
      try {
        has_more = step();
      } catch (...) {
        later([error = std::current_exception()] { std::rethrow_exception(error); });
        has_more = false;
      }
      has_more &= queue_.push([this, has_more, tasks = std::exchange(put_off_, {})] {
        has_more_ = has_more;
        for (const TaskQueue::Task& task : tasks) task();
      });
    }
  });
}

bool ReadAhead::take_step() {
  if (has_more_) queue_.pop()();
  return has_more_;
}

}  // namespace whilst
