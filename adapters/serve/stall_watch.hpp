#pragma once

#include <set>
#include <whilst/plan.hpp>
#include <whilst/stats.hpp>

#include "adapters/serve/log.hpp"

namespace whilst::serve {

/// Notices an output that holds results back for an input that is not moving, and logs what would
/// help.
class StallWatch {
 public:
  StallWatch(Plan plan, Log& log) : plan_(std::move(plan)), log_(log) {}

  void see(const Stats& stats, Duration now);
  /// Call after `see`. The query's thread has had a task waiting for so long.
  void see_query_busy(const Stats& stats, Duration waited);
  const std::set<std::string>& stalled() const { return stalled_; }

 private:
  struct Standstill {
    Time cti;
    Duration since;
  };

  /// Nothing if the wait will end by itself.
  std::string why_stalled(const OutputStats& output, const Stats& stats, Duration waited) const;

  Plan plan_;
  Log& log_;
  std::map<std::string, Standstill> outputs_;
  std::map<std::string, Duration> logged_;
  std::set<std::string> stalled_;
  bool is_blocked_ = false;
};

}  // namespace whilst::serve
