#pragma once

#include <cctz/time_zone.h>

#include <string>
#include <string_view>

#include "engine/base/wide_time.hpp"

namespace whilst {

enum class CalendarUnit : std::uint8_t { second, minute, hour, day, week, month, quarter, year };

/// Throws QueryError unless it is a unit's name.
CalendarUnit parse_calendar_unit(std::string_view name);

/// The clocks and the calendar of one place.
class TimeZone {
 public:
  /// UTC.
  TimeZone() = default;
  /// Throws QueryError unless the machine's time zone database has the name.
  explicit TimeZone(std::string_view name);

  std::string name() const { return zone_.name(); }

  /// What the clocks show, to the second, and how many seconds they are ahead of UTC.
  cctz::time_zone::absolute_lookup clock_at(Time time) const;

  /// The two differ only in the hour that the clocks repeat as they go back.
  struct Passes {
    WideTime first;
    WideTime second;
  };
  /// When the clocks here show what those of UTC do at `clock`. A reading that they skip has the
  /// offset from before the change.
  Passes from_clock(Time clock) const;

  /// The hour, day and so on that holds `time`. A week begins on Monday. A day or longer unit
  /// begins `offset` seconds after midnight, by the clocks.
  Period period_at(Time time, CalendarUnit unit, std::int64_t offset = 0) const;

 private:
  WideTime time_of(cctz::civil_second clock) const;

  cctz::time_zone zone_;
};

}  // namespace whilst
