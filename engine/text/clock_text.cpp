#include "engine/text/clock_text.hpp"

#include <chrono>

#include "engine/base/wide_time.hpp"

namespace whilst {

WrittenTime ClockText::to_time() const {
  const std::chrono::year_month_day date{std::chrono::year(year),
                                         std::chrono::month(static_cast<unsigned>(month)),
                                         std::chrono::day(static_cast<unsigned>(day))};
  const bool ends_the_day = hour == 24 && minute == 0 && second == 0 && nanoseconds == 0;
  if (month > 12 || day > 31 || !date.ok() || (hour > 23 && !ends_the_day) || minute > 59 ||
      second > 60)
    return {};
  if (year == kYearOfForever) return {{Parsed::Status::exact, kForever}, true};
  const std::int64_t days = std::chrono::sys_days(date).time_since_epoch().count();
  const std::int64_t seconds =
      ((days * 24 + hour) * 60 + minute) * 60 + second - offset.value_or(0);
  return {time_in_range(WideTime{seconds} * kSecond + nanoseconds), offset.has_value()};
}

std::optional<std::int64_t> take_fraction(Scanner& text) {
  if (!text.at_digit()) return std::nullopt;
  std::int64_t nanoseconds = 0;
  std::int64_t place = kSecond;
  for (const char digit : text.take_digits()) nanoseconds += (place /= 10) * (digit - '0');
  return nanoseconds;
}

std::optional<int> take_offset(Scanner& text) {
  Scanner ahead = text;
  const bool is_behind = ahead.take('-');
  if (!is_behind && !ahead.take('+')) return std::nullopt;
  const int hours = ahead.take_fixed<2>().value_or(99);
  const int minutes = ahead.take(':') || ahead.at_digit() ? ahead.take_fixed<2>().value_or(99) : 0;
  if (hours > 23 || minutes > 59) return std::nullopt;
  text = ahead;
  return (hours * 60 + minutes) * (is_behind ? -60 : 60);
}

}  // namespace whilst
