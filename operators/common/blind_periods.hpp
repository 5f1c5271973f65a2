#pragma once

#include "engine/state/saved_state.hpp"

namespace whilst {

/// The times in which no alarm may begin: each downtime, and a warm-up after it.
class BlindPeriods {
 public:
  /// They come in order.
  void add(Time from, Time until) {
    if (!periods_.empty() && periods_.back().second >= from) {
      periods_.back().second = std::max(periods_.back().second, until);
    } else {
      periods_.emplace_back(from, until);
    }
  }
  void forget_before(Time time) {
    std::erase_if(periods_, [&](const auto& period) { return period.second < time; });
  }

  bool empty() const { return periods_.empty(); }
  /// The end of the period that holds the time, or else the time.
  Time put_off(Time time) const {
    for (const auto& [from, until] : periods_) {
      if (from <= time && time < until) return until;
    }
    return time;
  }

  void save(SavedState& state) const { state.put("blind", periods_); }
  void restore(const SavedState& state) { state.get("blind", periods_); }

 private:
  std::vector<std::pair<Time, Time>> periods_;
};

}  // namespace whilst
