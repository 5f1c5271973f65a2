#include "engine/text/date_spellings.hpp"

#include <fmt/core.h>
#include <re2/re2.h>

#include <array>
#include <optional>

#include "engine/text/numbers.hpp"
#include "engine/text/wording.hpp"

namespace whilst {
namespace {

constexpr int kMonths = 12;

struct Date {
  int year;
  int month;
  int day;
};

/// 0 if it is empty or a word.
int number_in(std::string_view part) { return static_cast<int>(parse_integer(part).value_or(0)); }

/// By its number, its English name or the start of that. 0 if it is none.
int month_in(std::string_view part) {
  constexpr std::array<std::string_view, kMonths> kNames = {
      "january", "february", "march",     "april",   "may",      "june",
      "july",    "august",   "september", "october", "november", "december"};
  for (std::size_t i = 0; i < kNames.size(); ++i) {
    if (kNames.at(i).starts_with(part) && part.size() >= 3) return static_cast<int>(i) + 1;
  }
  return number_in(part);
}

/// Nothing if the three parts can be taken in more than one order.
std::optional<Date> arrange(const std::array<std::string, 3>& parts) {
  const auto& [a, b, c] = parts;
  if (a.size() == 4 && is_digit(a[0])) return Date{number_in(a), month_in(b), number_in(c)};
  if (c.size() != 4) return std::nullopt;
  if (!is_digit(a[0]) || number_in(b) > kMonths || number_in(a) == number_in(b))
    return Date{number_in(c), month_in(a), number_in(b)};
  if (!is_digit(b[0]) || number_in(a) > kMonths)
    return Date{number_in(c), month_in(b), number_in(a)};
  return std::nullopt;
}

/// An impossible hour stays one.
int hour_of_day(int hour, std::string_view half) {
  if (half.empty()) return hour;
  return hour > 12 ? 99 : hour % 12 + (half == "p" ? 12 : 0);
}

/// Puts the year before the clock, and separators between the parts.
std::string in_usual_order(std::string_view text) {
  static const RE2 year_last(R"(^(\pL+ \pL+ +\d+) (\d+:\S+(?: \S+)?) (\d{4})$)");
  static const RE2 packed(R"(^(\d{4})(\d\d)(\d\d)t(\d\d)(\d\d)(\d\d))");
  // Spreadsheets put no-break spaces before AM and PM.
  static const RE2 odd_space(R"([\x{A0}\x{202F}])");
  std::string result = lower_case(text);
  RE2::GlobalReplace(&result, odd_space, " ");
  RE2::Replace(&result, year_last, R"(\1 \3 \2)");
  RE2::Replace(&result, packed, R"(\1-\2-\3 \4:\5:\6)");
  return result;
}

}  // namespace

RespeltTime respell_time(std::string_view text) {
  static const RE2 pattern(
      R"((?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? +)?)"
      R"(([a-z]{3,9}|\d{1,4})(?:st|nd|rd|th)?[-/., ]+([a-z]{3,9}|\d{1,2})(?:st|nd|rd|th)?[-/., ]+(\d{1,4}))"
      R"((?:(?:[t:_]|,? +| at )(\d{1,2}):(\d\d)(?::(\d\d)([.,]\d+)?)? *(?:([ap])\.?m\.?)?)"
      R"( *(z|utc|gmt)?([+-]\d\d(?::?\d\d)?)?)?)");
  constexpr std::size_t kLongest = 80;
  std::array<std::string, 3> parts;
  std::array<std::string, 7> clock;
  auto& [hour, minute, second, fraction, half, utc, offset] = clock;
  if (text.size() > kLongest ||
      !RE2::FullMatch(in_usual_order(text), pattern, parts.data(), &parts[1], &parts[2], &hour,
                      &minute, &second, &fraction, &half, &utc, &offset))
    return {};
  const std::optional<Date> date = arrange(parts);
  // In "Jan 31 08:00:00" the hour has been taken for a year.
  if (!date) return {.is_ambiguous = text.find(parts[2] + ':') == std::string_view::npos};
  return {fmt::format("{:04}-{:02}-{:02}T{:02}:{:02}:{:02}{}{}", date->year, date->month, date->day,
                      hour_of_day(number_in(hour), half), number_in(minute), number_in(second),
                      fraction, offset.empty() && !utc.empty() ? "Z" : offset)};
}

}  // namespace whilst
