#include "engine/time/calendar.hpp"

#include <fmt/core.h>

#include <array>
#include <cctype>
#include <vector>
#include <whilst/error.hpp>

#include "engine/text/times.hpp"
#include "engine/text/wording.hpp"

namespace whilst {
namespace {

using cctz::civil_day;
using cctz::civil_month;

/// The first day of the day, week and so on that holds `day`.
civil_day first_day(civil_day day, CalendarUnit unit) {
  switch (unit) {
    case CalendarUnit::week: return cctz::prev_weekday(day + 1, cctz::weekday::monday);
    case CalendarUnit::month: return civil_month(day);
    case CalendarUnit::quarter: return civil_month(day) - (day.month() - 1) % 3;
    case CalendarUnit::year: return cctz::civil_year(day);
    default: return day;
  }
}

civil_day next_first_day(civil_day first, CalendarUnit unit) {
  switch (unit) {
    case CalendarUnit::week: return first + 7;
    case CalendarUnit::month: return civil_month(first) + 1;
    case CalendarUnit::quarter: return civil_month(first) + 3;
    case CalendarUnit::year: return civil_month(first) + 12;
    default: return first + 1;
  }
}

/// cctz takes anything else for the path of a file.
bool is_zone_name(std::string_view name) {
  const auto allowed = [](unsigned char c) {
    return std::isalnum(c) != 0 ||
           std::string_view("/_+-").find(static_cast<char>(c)) != std::string_view::npos;
  };
  return !name.empty() && name.front() != '/' && std::ranges::all_of(name, allowed);
}

}  // namespace

CalendarUnit parse_calendar_unit(std::string_view name) {
  static const std::vector<std::string> names = {"second", "minute", "hour",    "day",
                                                 "week",   "month",  "quarter", "year"};
  const auto found = std::ranges::find(names, lower_case(without_plural(name)));
  if (found != names.end()) return static_cast<CalendarUnit>(found - names.begin());
  throw QueryError(fmt::format("no unit {}{}", quote(name), suggest(name, names, "the units are")));
}

Timestamp timestamp_in_range(WideTime time) {
  if (time == static_cast<Time>(time)) return to_timestamp(static_cast<Time>(time));
  throw QueryError("a time is outside the years 1678 to 2261");
}

WideTime UnitLength::number_at(Time time) const {
  constexpr Time kMonday = 4 * kOneDay;
  if (months == 0) return (round_down(time, nanoseconds, kMonday) - kMonday) / nanoseconds;
  return (civil_month(TimeZone().clock_at(time).cs) - civil_month(0)) / months;
}

std::optional<UnitLength> find_unit(std::string_view name) {
  constexpr auto kUnits =
      std::to_array<std::pair<std::string_view, UnitLength>>({{"millennium", {12'000}},
                                                              {"century", {1200}},
                                                              {"decade", {120}},
                                                              {"year", {12}},
                                                              {"quarter", {3}},
                                                              {"month", {1}},
                                                              {"mon", {1}},
                                                              {"week", {0, 7 * kOneDay}},
                                                              {"day", {0, kOneDay}},
                                                              {"hour", {0, 3600 * kSecond}},
                                                              {"minute", {0, 60 * kSecond}},
                                                              {"min", {0, 60 * kSecond}},
                                                              {"second", {0, kSecond}},
                                                              {"sec", {0, kSecond}},
                                                              {"millisecond", {0, 1'000'000}},
                                                              {"microsecond", {0, 1000}},
                                                              {"nanosecond", {0, 1}}});
  if (const auto nanoseconds = parse_unit(name)) return UnitLength{0, *nanoseconds};
  for (const auto& [unit, length] : kUnits) {
    if (same_name(without_plural(name), unit)) return length;
  }
  return std::nullopt;
}

UnitLength length_of_unit(std::string_view name) {
  if (const std::optional<UnitLength> length = find_unit(name)) return *length;
  throw QueryError(
      fmt::format("no unit {}; the units go from `nanosecond` to `millennium`", quote(name)));
}

TimeZone::TimeZone(std::string_view name) {
  if (is_zone_name(name) && cctz::load_time_zone(std::string(name), &zone_)) return;
  throw QueryError(fmt::format(
      "no time zone {}; a zone has a name such as 'Europe/Berlin' or 'UTC', with its capitals",
      quote(name)));
}

cctz::time_zone::absolute_lookup TimeZone::clock_at(Time time) const {
  if (time == kForever) return {cctz::civil_second(kYearOfForever, 12, 31), 0, false, "UTC"};
  return zone_.lookup(std::chrono::floor<cctz::seconds>(to_timestamp(time)));
}

/// Where the clocks skip the reading it is when they do, and where they repeat it, the first time.
WideTime TimeZone::time_of(cctz::civil_second clock) const {
  return WideTime{cctz::convert(clock, zone_).time_since_epoch().count()} * kSecond;
}

TimeZone::Passes TimeZone::from_clock(Time clock) const {
  const auto whole = std::chrono::floor<cctz::seconds>(to_timestamp(clock)).time_since_epoch();
  const cctz::time_zone::civil_lookup found = zone_.lookup(cctz::civil_second() + whole.count());
  const auto meant = [&](cctz::time_point<cctz::seconds> time) {
    return clock + WideTime{(time.time_since_epoch() - whole).count()} * kSecond;
  };
  const bool is_repeated = found.kind == cctz::time_zone::civil_lookup::REPEATED;
  return {meant(found.pre), meant(is_repeated ? found.post : found.pre)};
}

Period TimeZone::period_at(Time time, CalendarUnit unit, std::int64_t offset) const {
  const cctz::time_zone::absolute_lookup clock = clock_at(time);
  if (unit < CalendarUnit::day) {
    const Time size =
        std::array{kSecond, 60 * kSecond, 3600 * kSecond}.at(static_cast<std::size_t>(unit));
    const WideTime start = round_down(time, size, -clock.offset * kSecond);
    return {start, start + size};
  }
  // Clocks that go back over the bound show a day that has already ended, hence the loop.
  for (civil_day first = first_day(civil_day(clock.cs - offset), unit);;) {
    const civil_day next = next_first_day(first, unit);
    const WideTime end = time_of(cctz::civil_second(next) + offset);
    if (time < end) return {time_of(cctz::civil_second(first) + offset), end};
    first = next;
  }
}

}  // namespace whilst
