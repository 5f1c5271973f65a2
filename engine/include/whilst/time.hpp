#pragma once

#include <chrono>
#include <cstdint>
#include <limits>

namespace whilst {

/// A count of ticks. In a calendar query a tick is a nanosecond since 1970 UTC.
using Time = std::int64_t;

/// The start of a table row.
inline constexpr Time kAlways = std::numeric_limits<Time>::min();
/// The end of an event that never ends, and the CTI of an input that has.
inline constexpr Time kForever = std::numeric_limits<Time>::max();

/// The C++ types of DURATION and TIMESTAMP columns.
using Duration = std::chrono::nanoseconds;
using Timestamp = std::chrono::sys_time<Duration>;

/// What the times of a stream mean. One query cannot hold both `ticks` and `calendar`.
enum class TimeKind : std::uint8_t {
  timeless,  ///< A table: every row is live at all times.
  any,       ///< Whichever kind the rest of the query has.
  ticks,
  calendar,
};

constexpr Time to_time(Timestamp timestamp) { return timestamp.time_since_epoch().count(); }
constexpr Timestamp to_timestamp(Time time) { return Timestamp(Duration(time)); }

/// A parameter that takes either a count of ticks or a `std::chrono` time point.
class Instant {
 public:
  constexpr Instant(Time time) : time_(time) {}
  template <class D>
  constexpr Instant(std::chrono::sys_time<D> timestamp) : time_(to_time(timestamp)) {}

  constexpr Time time() const { return time_; }

 private:
  Time time_;
};

/// A length of time: an integer in a tick query, a `std::chrono` duration in a calendar query.
/// The integer 0 suits both.
class Length {
 public:
  constexpr Length(std::int64_t ticks)
      : ticks_(ticks), kind_(ticks == 0 ? TimeKind::any : TimeKind::ticks) {}
  template <class Rep, class Period>
  constexpr Length(std::chrono::duration<Rep, Period> duration)
      : ticks_(std::chrono::round<Duration>(duration).count()), kind_(TimeKind::calendar) {}

  constexpr std::int64_t ticks() const { return ticks_; }
  constexpr TimeKind kind() const { return kind_; }

 private:
  std::int64_t ticks_;
  TimeKind kind_;
};

}  // namespace whilst
