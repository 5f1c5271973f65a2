#pragma once

#include <map>
#include <whilst/plan.hpp>
#include <whilst/stats.hpp>

#include "adapters/live/log.hpp"

namespace whilst::serve {

/// Notices an output that holds results back for an input that is not moving, and logs what would
/// help.
class StallWatch {
 public:
  StallWatch(Plan plan, Log& log) : plan_(std::move(plan)), log_(log) {}

  void set_plan(Plan plan) { plan_ = std::move(plan); }
  void see(const Stats& stats, Duration now);
  /// Call after `see`. The query's thread has had a task waiting for so long.
  void see_query_busy(const Stats& stats, Duration waited);
  /// Why, for each output that is.
  const std::map<std::string, std::string>& stalled() const { return stalled_; }

 private:
  struct Standstill {
    Time cti;
    Duration since;
  };

  /// How an input's CTI has been moving.
  struct Pace {
    Standstill standstill;
    /// The longest of its recent pauses, and when that ended.
    Duration pause{};
    Duration paused_until{};

    void see(Time cti, Duration now);
    /// Whether it has stood still for much longer than it does between records.
    bool has_stopped(Duration now) const;
  };

  /// Nothing if the wait will end by itself.
  std::string why_stalled(const OutputStats& output, const Stats& stats, Duration now) const;

  Plan plan_;
  Log& log_;
  std::map<std::string, Pace> inputs_;
  std::map<std::string, Standstill> outputs_;
  std::map<std::string, Duration> logged_;
  std::map<std::string, std::string> stalled_;
  bool is_blocked_ = false;
};

}  // namespace whilst::serve
