#pragma once

#include <cctz/time_zone.h>

#include <optional>
#include <string>
#include <string_view>

#include "engine/base/wide_time.hpp"

namespace whilst {

enum class CalendarUnit : std::uint8_t { second, minute, hour, day, week, month, quarter, year };

inline std::string_view without_plural(std::string_view unit) {
  return unit.ends_with('s') || unit.ends_with('S') ? unit.substr(0, unit.size() - 1) : unit;
}

/// Throws QueryError unless it is a unit's name.
CalendarUnit parse_calendar_unit(std::string_view name);

/// Throws QueryError unless a TIMESTAMP reaches that far.
Timestamp timestamp_in_range(WideTime time);

/// A unit from the nanosecond to the millennium: so many months, or else so many nanoseconds.
struct UnitLength {
  std::int64_t months = 0;
  std::int64_t nanoseconds = 0;

  /// That of the one which holds the time, in UTC. A week begins on Monday, and a century in a year
  /// that ends in 00.
  WideTime number_at(Time time) const;
};

/// It may be in the plural.
std::optional<UnitLength> find_unit(std::string_view name);
/// Throws QueryError where that gives nothing.
UnitLength length_of_unit(std::string_view name);

/// The clocks and the calendar of one place.
class TimeZone {
 public:
  /// UTC.
  TimeZone() = default;
  /// Throws QueryError unless the machine's time zone database has the name.
  explicit TimeZone(std::string_view name);

  std::string name() const { return zone_.name(); }
  bool operator==(const TimeZone& other) const { return zone_ == other.zone_; }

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
