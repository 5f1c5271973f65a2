#include "engine/graph/workers.hpp"

#include <algorithm>

namespace whilst {

Workers::~Workers() {
  {
    const Lock held = lock();
    is_stopping_ = true;
    changed_.notify_all();
  }
  for (std::thread& thread : threads_) thread.join();
}

void Workers::wake() {
  while (threads_.size() < count_)
    threads_.emplace_back(&Workers::serve, this, threads_.size() + 1);
  changed_.notify_all();
}

void Workers::serve(std::size_t first_job) {
  for (Lock held = lock(); !is_stopping_;) run_or_wait(held, first_job);
}

void Workers::work_until(Lock& lock, Job& wanted, const std::function<bool()>& is_done) {
  while (!is_done()) {
    auto next = static_cast<std::size_t>(std::ranges::find(jobs_, &wanted) - jobs_.begin());
    run_or_wait(lock, next);
  }
}

void Workers::run_or_wait(Lock& lock, std::size_t& next) {
  for (std::size_t tried = 0; tried < jobs_.size(); ++tried, ++next) {
    Job& job = *jobs_[next %= jobs_.size()];
    if (!job.is_ready()) continue;
    job.run(lock);
    changed_.notify_all();
    return;
  }
  changed_.wait(lock);
}

}  // namespace whilst
