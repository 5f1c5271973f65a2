#include "engine/graph/progress.hpp"

#include <fmt/core.h>

#include <functional>

#include "engine/text/times.hpp"

namespace whilst {
namespace {

/// `later - earlier`, which need not fit in a Time.
std::uint64_t distance(Time earlier, Time later) {
  return static_cast<std::uint64_t>(later) - static_cast<std::uint64_t>(earlier);
}

}  // namespace

Time Progress::implied_cti() const {
  if (advance_ == Advance::manual || latest_ == kAlways) return kAlways;
  // Only the end of the input may take the CTI to forever.
  if (advance_ == Advance::strict) return std::min(latest_ + 1, kForever - 1);
  return latest_ < kAlways + delay_ ? kAlways : latest_ - delay_;
}

bool Progress::see_starts_if_on_time(const Array<Time>& starts) {
  Time earliest = kForever;
  Time latest = latest_;
  std::uint64_t worst_lag = 0;
  for (const Time start : starts) {
    earliest = std::min(earliest, start);
    latest = std::max(latest, start);
    worst_lag = std::max(worst_lag, distance(start, latest));
  }
  if (earliest < cti()) return false;
  if (advance_ == Advance::increasing && worst_lag > static_cast<std::uint64_t>(delay_)) {
    return false;
  }
  if (advance_ == Advance::strict &&
      std::ranges::adjacent_find(starts, std::greater_equal()) != starts.end()) {
    return false;
  }
  latest_ = latest;
  return true;
}

std::string Progress::explain_late(Time time) const {
  const std::string fact = fmt::format("at {}, before the CTI of {}", describe_time(time, kind_),
                                       describe_time(cti(), kind_));
  if (time < explicit_cti_) return fact + " that the input itself sent, which no delay undoes";
  const std::uint64_t lag = distance(time, latest_);
  if (lag > static_cast<std::uint64_t>(kForever)) return fact + "; no delay is that long";
  return fmt::format("{}; {}`delay = {}` would have admitted it", fact,
                     advance_ == Advance::strict ? "`advance = 'increasing'` with " : "",
                     describe_length(static_cast<Time>(lag), kind_));
}

}  // namespace whilst
