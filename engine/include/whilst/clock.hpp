#pragma once

#include <atomic>
#include <chrono>
#include <whilst/time.hpp>

namespace whilst {

/// The time on the wall clock.
inline Timestamp now() { return std::chrono::system_clock::now(); }

/// Where a runtime reads the time. This one is the system's. Any thread may read it.
class Clock {
 public:
  Clock() = default;
  Clock(const Clock&) = delete;
  Clock& operator=(const Clock&) = delete;
  virtual ~Clock() = default;

  virtual Timestamp now() const { return whilst::now(); }
  /// For timeouts: it counts from some fixed moment, and is never set.
  virtual Duration uptime() const { return std::chrono::steady_clock::now().time_since_epoch(); }
};

/// A clock that moves only when it is told to, so that a test need not sleep.
class ManualClock : public Clock {
 public:
  explicit ManualClock(Timestamp start = {}) : start_(start) {}

  void advance(Duration length) { elapsed_ += length.count(); }

  Timestamp now() const override { return start_ + uptime(); }
  Duration uptime() const override { return Duration(elapsed_); }

 private:
  Timestamp start_;
  std::atomic<Duration::rep> elapsed_ = 0;
};

}  // namespace whilst
