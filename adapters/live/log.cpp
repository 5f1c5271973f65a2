#include "adapters/live/log.hpp"

#include <fmt/core.h>

namespace whilst::serve {
namespace {

constexpr Duration kPeriod = std::chrono::seconds(10);
constexpr int kLinesAtOnce = 3;

}  // namespace

void Log::say(const std::string& line) {
  const std::scoped_lock lock(mutex_);
  write_(line);
}

void Log::say_sparingly(const std::string& topic, const std::string& line) {
  const std::scoped_lock lock(mutex_);
  Topic& known = topics_[topic];
  known.latest = line;
  ++known.left_out;
  say_latest(known, false);
}

void Log::catch_up(bool at_once) {
  const std::scoped_lock lock(mutex_);
  for (auto& [name, topic] : topics_) say_latest(topic, at_once);
}

void Log::say_latest(Topic& topic, bool at_once) {
  const Duration now = clock_.uptime();
  const bool is_due = at_once || topic.rested_at - now <= (kLinesAtOnce - 1) * kPeriod;
  if (topic.left_out == 0 || !is_due) return;
  topic.rested_at = std::max(topic.rested_at, now) + kPeriod;
  const std::size_t others = std::exchange(topic.left_out, 0) - 1;
  write_(others == 0 ? topic.latest
                     : fmt::format("{} (and {} more like it)", topic.latest, others));
}

}  // namespace whilst::serve
