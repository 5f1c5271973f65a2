#include "engine/graph/workers.hpp"

#include <algorithm>

namespace whilst {

Workers::~Workers() {
  {
    const Lock held = lock();
    is_stopping_ = true;
    note_change();
  }
  for (std::thread& thread : threads_) thread.join();
}

void Workers::add(Job& job, const Operator& owner) {
  const Lock held = lock();
  jobs_.emplace_back(&job, &owner);
}

void Workers::remove_jobs_of(const Operator& owner) {
  const Lock held = lock();
  std::erase_if(jobs_, [&](const auto& job) { return job.second == &owner; });
}

void Workers::wake() {
  while (threads_.size() < count_)
    threads_.emplace_back(&Workers::serve, this, threads_.size() + 1);
  note_change();
}

void Workers::serve(std::size_t first_job) {
  for (Lock held = lock(); !is_stopping_;) run_or_wait(held, first_job);
}

void Workers::work_until(Lock& lock, Job& wanted, const std::function<bool()>& is_done) {
  while (!is_done()) {
    auto next = static_cast<std::size_t>(
        std::ranges::find(jobs_, &wanted, [](const auto& job) { return job.first; }) -
        jobs_.begin());
    run_or_wait(lock, next);
  }
}

void Workers::run_or_wait(Lock& lock, std::size_t& next) {
  for (std::size_t tried = 0; tried < jobs_.size(); ++tried, ++next) {
    Job& job = *jobs_[next %= jobs_.size()].first;
    if (!job.is_ready()) continue;
    job.run(lock);
    note_change();
    return;
  }
  await_change(lock);
}

void Workers::note_change() {
  ++changes_;
  changed_.notify_all();
}

/// The next job usually comes sooner than a thread can sleep and wake, so it first only yields.
void Workers::await_change(Lock& lock) {
  constexpr auto kPatience = std::chrono::microseconds(100);
  const auto has_changed = [this, seen = changes_.load()] { return changes_ != seen; };
  const auto deadline = std::chrono::steady_clock::now() + kPatience;
  lock.unlock();
  while (!has_changed() && std::chrono::steady_clock::now() < deadline) std::this_thread::yield();
  lock.lock();
  changed_.wait(lock, has_changed);
}

}  // namespace whilst
