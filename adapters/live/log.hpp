#pragma once

#include <map>
#include <mutex>
#include <whilst/clock.hpp>

#include "adapters/job/places.hpp"

namespace whilst::serve {

/// What the server tells its operator, from any thread, a line at a time.
class Log {
 public:
  Log(Notify write, const Clock& clock) : write_(std::move(write)), clock_(clock) {}

  void say(const std::string& line);
  /// For what a client can cause again and again. A topic gets a few lines at once, and after that
  /// one in every ten seconds, which counts those left out. Topics are never forgotten, so none may
  /// hold a client's text.
  void say_sparingly(const std::string& topic, const std::string& line);

  /// Says the latest of each topic's lines that were left out: when that is due, or at once.
  void catch_up(bool at_once);

 private:
  struct Topic {
    /// Each line that is said puts this off by one period.
    Duration rested_at{};
    std::size_t left_out = 0;
    std::string latest{};
  };

  void say_latest(Topic& topic, bool at_once);

  std::mutex mutex_;
  Notify write_;
  const Clock& clock_;
  std::map<std::string, Topic> topics_;
};

}  // namespace whilst::serve
