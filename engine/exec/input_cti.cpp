#include "engine/exec/input_cti.hpp"

#include <fmt/core.h>

#include <functional>

#include "engine/base/wide_time.hpp"
#include "engine/text/times.hpp"
#include "engine/text/wording.hpp"

namespace whilst {
namespace {

/// `later - earlier`, which need not fit in a Time.
std::uint64_t distance(Time earlier, Time later) {
  return static_cast<std::uint64_t>(later) - static_cast<std::uint64_t>(earlier);
}

constexpr Time kDay = 86'400 * kSecond;
constexpr Time kLongestUsualDelay = 7 * kDay;

/// To a length that a person would write: whole in the largest unit that it has two of.
Time rounded_up(Time length) {
  for (const Time unit :
       {kDay, 3600 * kSecond, 60 * kSecond, kSecond, Time{1'000'000}, Time{1000}}) {
    if (length >= 2 * unit) return (length + unit - 1) / unit * unit;
  }
  return length;
}

}  // namespace

InputCti::InputCti(const InputSpec& spec, TimeKind kind)
    : advance_(spec.advance()),
      delay_(spec.delay()),
      idle_(spec.options.idle),
      kind_(kind),
      is_shared_(spec.progress() == Progress::shared),
      is_guarded_(spec.is_guarded()),
      is_held_to_clock_(spec.is_held_to_clock()),
      is_live_by_calendar_(spec.is_live && kind == TimeKind::calendar) {}

void InputCti::save(SavedState& state) const {
  state.put("progress", floor_, greatest_promise_, turn_, heard_, is_idle_, grace_until_);
  state.put("producers", producers_);
}

void InputCti::restore(const SavedState& state) {
  state.get("progress", floor_, greatest_promise_, turn_, heard_, is_idle_, grace_until_);
  state.get("producers", producers_);
  count_anew();
}

void InputCti::follow(const InputCti& other) {
  const Time reached = std::max(cti(), other.cti());
  SavedState state;
  other.save(state);
  restore(state);
  floor_ = reached;
}

void InputCti::begin_run(Time now, bool has_grace) {
  producers_.clear();
  ctis_.clear();
  others_ = kForever;
  heard_ = kAlways;
  is_idle_ = false;
  const Time grace = add_clamped(delay_, idle_.value_or(Duration()).count());
  const bool waits = has_grace && is_live_by_calendar_ && grace > 0;
  grace_until_ = waits ? add_clamped(now, grace) : kAlways;
}

void InputCti::count_in(const Position& position) {
  if (!position.is_idle) ctis_.insert(cti_of(position));
}

void InputCti::count_out(const Position& position) {
  if (!position.is_idle) ctis_.erase(ctis_.find(cti_of(position)));
}

void InputCti::count_anew() {
  ctis_.clear();
  for (const auto& [id, position] : producers_) count_in(position);
}

void InputCti::follow_the_least() {
  if (!ctis_.empty()) floor_ = std::max(floor_, *ctis_.begin());
}

void InputCti::open(ProducerId producer, Time now) {
  if (!is_shared_) count_in(producers_[producer] = {.promised = floor_, .heard = now});
}

void InputCti::close(ProducerId producer) {
  if (is_shared_ || !producers_.contains(producer)) return;
  count_out(producers_.extract(producer).mapped());
  follow_the_least();
}

bool InputCti::has_been_quiet(Time heard, Time now) const {
  return now >= add_clamped(heard, idle_->count());
}

void InputCti::see_clock(Time now, bool is_busy) {
  if (idle_ && (is_busy || heard_ == kAlways)) heard_ = now;
  if (has_grace()) {
    if (now < grace_until_) return;
    grace_until_ = kAlways;
    count_anew();
    follow_the_least();
  }
  const Time delayed = add_clamped(now, -delay_);
  if (advance_ == Advance::clock) floor_ = std::max(floor_, delayed);
  if (!idle_) return;
  for (auto& [id, position] : producers_) {
    if (is_busy) position.heard = now;
    if (!has_been_quiet(position.heard, now)) continue;
    count_out(position);
    position.is_idle = true;
  }
  follow_the_least();
  is_idle_ = has_been_quiet(heard_, now);
  if (is_idle_) floor_ = std::max(floor_, add_clamped(delayed, -idle_->count()));
}

void InputCti::begin_turn(ProducerId producer, Time arrival) {
  arrival_ = arrival;
  cap_ = is_guarded_ ? arrival : kForever;
  if (!is_shared_) {
    // It may have been opened before a reload, under other options.
    if (!producers_.contains(producer)) open(producer, arrival);
    whose_turn_ = producer;
    turn_ = producers_.at(producer);
    count_out(turn_);
    others_ = ctis_.empty() ? kForever : *ctis_.begin();
  }
  turn_.heard = kAlways;
}

void InputCti::end_turn() {
  floor_ = cti();
  const bool was_heard = turn_.heard != kAlways;
  heard_ = std::max(heard_, turn_.heard);
  is_idle_ &= !was_heard;
  if (is_shared_) return;
  Position& position = producers_.at(whose_turn_);
  position = {turn_.promised, turn_.latest, std::max(position.heard, turn_.heard),
              position.is_idle && !was_heard};
  count_in(position);
  turn_ = {};
}

void InputCti::see_cti(Time cti) {
  // One that is further ahead than `delay` allows for is no promise to go by.
  if (is_held_to_clock_)
    cti = cti > add_clamped(arrival_, delay_) ? add_clamped(arrival_, -delay_)
                                              : std::min(cti, arrival_);
  if (cti <= std::max(floor_, cti_of(turn_))) return;
  turn_.promised = cti;
  turn_.heard = arrival_;
  greatest_promise_ = std::max(greatest_promise_, this->cti());
}

bool InputCti::see_starts_if_on_time(const Array<Time>& starts, bool are_in_order) {
  Time earliest = kForever;
  Time latest = turn_.latest;
  std::uint64_t worst_lag = 0;
  const auto see = [&](Time start) {
    const Time counted = std::min(start, cap_);
    earliest = std::min(earliest, start);
    latest = std::max(latest, counted);
    worst_lag = std::max(worst_lag, distance(counted, latest));
  };
  if (are_in_order && !starts.empty()) {
    see(starts[0]);
    see(starts[starts.size() - 1]);
  } else {
    std::ranges::for_each(starts, see);
  }
  if (earliest < cti()) return false;
  if (advance_ == Advance::increasing && std::cmp_greater(worst_lag, delay_)) {
    return false;
  }
  if (advance_ == Advance::strict &&
      (earliest <= turn_.latest ||
       std::ranges::adjacent_find(starts, std::greater_equal()) != starts.end())) {
    return false;
  }
  see_start(latest);
  return true;
}

std::string InputCti::explain_late(Time time) const {
  const std::string fact = fmt::format("at {}, before the CTI of {}", describe_time(time, kind_),
                                       describe_time(cti(), kind_));
  if (time < greatest_promise_ || (advance_ == Advance::manual && !idle_))
    return fact + " that the input itself sent, which no delay undoes";
  if (is_idle_ || advance_ == Advance::manual)
    return fact + ", which followed the clock while the input was idle";
  const bool is_strict = advance_ == Advance::strict;
  const std::uint64_t lag = distance(time, is_strict ? cti() - 1 : add_clamped(cti(), delay_));
  if (lag > static_cast<std::uint64_t>(kForever)) return fact + "; no delay is that long";
  if (kind_ == TimeKind::calendar && lag > kLongestUsualDelay) {
    return fmt::format(
        "{}; that is {} behind, so either time may be wrong, or the events are in no order, which "
        "a file may be if it has no `delay`",
        fact, count_of(lag / kDay, "day"));
  }
  const Time delay =
      kind_ == TimeKind::calendar ? rounded_up(static_cast<Time>(lag)) : static_cast<Time>(lag);
  return fmt::format("{}; {}`delay = {}` would have admitted it", fact,
                     is_strict ? "`advance = 'increasing'` with " : "",
                     describe_length(delay, kind_));
}

}  // namespace whilst
