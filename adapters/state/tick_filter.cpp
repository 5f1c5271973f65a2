#include "adapters/state/tick_filter.hpp"

#include <algorithm>

namespace whilst::serve {

bool TickFilter::is_tick(const Entry& entry) {
  if (const auto* tick = entry.as<Entry::Tick>()) return !tick->is_busy;
  // That is how a reloaded file follows the clock.
  if (entry.as<Entry::Cti>())
    return entry.sender.empty() && entry.position.empty() && entry.original.empty();
  return entry.as<Entry::Clock>() != nullptr;
}

bool TickFilter::put_off(const Entry& tick) {
  // The first begins the time until an input is idle.
  if (seen_.insert(key_of(tick)).second) return false;
  if (waiting_.empty()) since_ = tick.time;
  const auto earlier = std::ranges::find(waiting_, key_of(tick), key_of);
  if (earlier != waiting_.end()) {
    const auto* cti = tick.as<Entry::Cti>();
    if (tick.time < earlier->time ||
        (cti != nullptr && cti->time < earlier->as<Entry::Cti>()->time))
      return false;
    waiting_.erase(earlier);
  }
  waiting_.push_back(tick);
  return true;
}

}  // namespace whilst::serve
