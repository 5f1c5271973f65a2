#pragma once

#include <array>

#include "engine/text/scanner.hpp"
#include "engine/text/times.hpp"

// The parts that all ways of writing a time share.

namespace whilst {

inline constexpr std::array<std::string_view, 12> kMonthNames = {
    "january", "february", "march",     "april",   "may",      "june",
    "july",    "august",   "september", "october", "november", "december"};
inline constexpr std::array<std::string_view, 7> kWeekdayNames = {
    "sunday", "monday", "tuesday", "wednesday", "thursday", "friday", "saturday"};

/// A date and a time of day, as they were written.
struct ClockText {
  int year = 0;
  int month = 1;
  int day = 1;
  int hour = 0;
  int minute = 0;
  int second = 0;
  std::int64_t nanoseconds = 0;
  /// Seconds ahead of UTC.
  std::optional<int> offset{};

  /// Invalid if there is no such day or time of day. Any time in the year 9999 is kForever.
  WrittenTime to_time() const;
};

/// The digits after a decimal mark, as nanoseconds.
std::optional<std::int64_t> take_fraction(Scanner& text);
/// "+05:30", "-0800" or "+01", in seconds.
std::optional<int> take_offset(Scanner& text);
/// As POSIX has it: 69 is 1969, and 68 is 2068.
inline int full_year(int two_digits) { return two_digits + (two_digits < 69 ? 2000 : 1900); }

}  // namespace whilst
