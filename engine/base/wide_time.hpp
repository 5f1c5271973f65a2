#pragma once

#include <algorithm>
#include <whilst/time.hpp>

namespace whilst {

/// Holds any sum or difference of times, so that nothing wraps around.
__extension__ using WideTime = __int128;

/// Past the range of time lie always and forever.
constexpr Time clamp_time(WideTime time) {
  return static_cast<Time>(std::clamp<WideTime>(time, kAlways, kForever));
}

/// `time + length`, or the end of the range that it passes.
constexpr Time add_clamped(Time time, Time length) {
  Time sum = 0;
  if (!__builtin_add_overflow(time, length, &sum)) return sum;
  return length < 0 ? kAlways : kForever;
}

/// The greatest `offset + k * size` that is at most `time`. `size` is positive.
constexpr WideTime round_down(WideTime time, Time size, Time offset = 0) {
  const WideTime excess = (time - offset) % size;
  return time - excess - (excess < 0 ? size : 0);
}

/// From `start` up to `end`, either of which may lie past the range of time.
struct Period {
  WideTime start;
  WideTime end;
};

}  // namespace whilst
