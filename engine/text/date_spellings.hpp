#pragma once

#include <optional>
#include <string_view>

#include "engine/text/times.hpp"

namespace whilst {

enum class DayOrder : std::uint8_t { unknown, day_first, month_first };

/// What a reader knows that the text may leave open.
struct DateHints {
  DayOrder order = DayOrder::unknown;
  /// Whether a last part of two digits is a year.
  bool has_short_years = false;
  std::optional<int> year{};
};

struct SpeltTime : WrittenTime {
  /// Why the time is invalid, where that is not for want of any known spelling.
  enum class Lack : std::uint8_t { none, day_that_exists, order, agreed_order, year, full_year };

  Lack lacks = Lack::none;
  /// The order of day and month, if numbers alone settle it, as those of 31/01/2026 do.
  DayOrder shows = DayOrder::unknown;
  /// Whether it may as well be a version or a list, as 2026.1.5 and 1,2,2026 may.
  bool may_be_no_date = false;
};

/// Understands ISO 8601, and the ways in which people and programs write a date and perhaps a time
/// after it, such as "2026/1/31 8:00", "31.01.2026", "Sat, Jan 31, 2026 8:00 AM", syslog's
/// "Jan 31 08:00:00" and .NET's "/Date(1769846400000)/".
SpeltTime parse_spelt_time(std::string_view text, const DateHints& hints = {});

}  // namespace whilst
