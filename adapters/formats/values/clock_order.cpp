#include "adapters/formats/values/clock_order.hpp"

#include "engine/text/times.hpp"

namespace whilst {
namespace {

/// By so much, the lines of a log may be out of order.
constexpr Time kJitter = 60 * kSecond;
constexpr Time kWholeHour = 3600 * kSecond;

WideTime magnitude(WideTime length) { return length < 0 ? -length : length; }

}  // namespace

WideTime ClockOrder::step_to(WideTime time) const {
  return (time - last_.value_or(time)) * (steps_down_ > steps_up_ ? -1 : 1);
}

void ClockOrder::move_to(WideTime time) {
  if (last_) {
    last_step_ = magnitude(time - *last_);
    has_ties_ |= last_step_ == 0;
    // Once it is clear which way the column goes, a small step the other way is jitter.
    const auto [fewer, more] = std::minmax(steps_up_, steps_down_);
    if (last_step_ > kJitter || (last_step_ > 0 && (step_to(time) > 0 || more < 2 * fewer + 3)))
      ++(time > *last_ ? steps_up_ : steps_down_);
  }
  last_ = time;
}

void ClockOrder::leave_hour(WideTime time) {
  has_guessed_ |= hour_ && (!hour_->has_turned || step_to(time) < -kJitter);
  hour_.reset();
}

std::optional<WideTime> ClockOrder::place(TimeZone::Passes passes) {
  const WideTime shift = passes.second - passes.first;
  if (hour_ && magnitude(passes.first - hour_->first) >= shift) leave_hour(passes.first);
  if (shift == 0) {
    move_to(passes.first);
    return passes.first;
  }
  const bool has_order = 3 * std::min(steps_up_, steps_down_) <= std::max(steps_up_, steps_down_);
  if (steps_down_ > steps_up_) std::swap(passes.first, passes.second);
  if (!has_order || (!hour_ && step_to(passes.first) < -kJitter)) return std::nullopt;
  const std::optional<WideTime> time = place_in_hour(passes.first, passes.second);
  if (!hour_) hour_ = Hour{std::min(passes.first, passes.second)};
  return time;
}

std::optional<WideTime> ClockOrder::place_in_hour(WideTime earlier, WideTime later) {
  if (hour_ && hour_->has_turned) {
    // A straggler from before the turn.
    if (magnitude(step_to(earlier)) <= kJitter) return earlier;
    if (step_to(later) < -kJitter || (hour_->turned_on_a_tie && step_to(later) == 0))
      return std::nullopt;
  } else if (hour_) {
    // Hourly readings show the same time twice.
    const bool is_hourly =
        last_step_ == kWholeHour || (last_step_ == 0 && earlier % kWholeHour == 0);
    hour_->turned_on_a_tie = step_to(earlier) == 0 && is_hourly && !has_ties_;
    hour_->has_turned = hour_->turned_on_a_tie || step_to(earlier) < -kJitter;
  }
  const WideTime time = hour_ && hour_->has_turned ? later : earlier;
  move_to(time);
  return time;
}

}  // namespace whilst
