#pragma once

#include <algorithm>
#include <mutex>
#include <whilst/time.hpp>

namespace whilst::detail {

/// Hands out the times of `arrival()` for all of a run's inputs, each later than the one before.
///
/// Hold the lock from a call until the message that bears the time is in its inbox. A reading of
/// the clock then never overtakes an earlier arrival, which would make that late.
class Arrivals {
 public:
  std::unique_lock<std::mutex> lock() { return std::unique_lock(mutex_); }

  /// The first of `count` times, one tick apart.
  Time take(Time now, std::size_t count) {
    const Time first = std::max(now, next_);
    next_ = first + static_cast<Time>(count);
    return first;
  }
  /// No record arrives before `time` from here on, even if the clock is set back.
  void pass(Time time) { next_ = std::max(next_, time); }
  /// Later than every arrival so far.
  Time next() const { return next_; }

 private:
  std::mutex mutex_;
  Time next_ = kAlways;
};

}  // namespace whilst::detail
