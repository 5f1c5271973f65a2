#include <fmt/core.h>

#include <array>
#include <cmath>

#include "engine/expr/scalar.hpp"
#include "engine/text/times.hpp"
#include "engine/text/wording.hpp"
#include "engine/time/calendar.hpp"
#include "engine/time/time_pattern.hpp"

namespace whilst {
namespace {

using Int = std::int64_t;
using Text = std::string_view;

double seconds(Duration length) {
  return static_cast<double>(static_cast<long double>(length.count()) / kSecond);
}

/// To the microsecond, since a double holds no more of a present-day time.
Timestamp from_seconds(double count) {
  const long double microseconds = std::round(static_cast<long double>(count) * 1'000'000);
  return timestamp_in_range(std::abs(microseconds) < kForever
                                ? static_cast<WideTime>(microseconds) * 1000
                                : WideTime{kForever} + 1);
}

/// One of the calendar's, or else one of whole years or of less than a second.
struct TruncationUnit {
  explicit TruncationUnit(Text name) : length(find_unit(name).value_or(UnitLength{1})) {
    if (length.months > 12) return;
    unit = length.months == 0 && length.nanoseconds < kSecond ? CalendarUnit::second
                                                              : parse_calendar_unit(name);
  }
  UnitLength length;
  CalendarUnit unit = CalendarUnit::year;
};

Timestamp date_trunc(const TruncationUnit& unit, Timestamp time, const TimeZone& zone) {
  if (to_time(time) == kForever) return time;
  const auto [months, nanoseconds] = unit.length;
  if (months == 0 && nanoseconds < kSecond)
    return timestamp_in_range(round_down(to_time(time), nanoseconds));
  if (months > 120)
    throw QueryError(
        "SQL's dialects differ on when a century begins; truncate to 'decade' or less");
  const Int years_into = months > 12 ? zone.clock_at(to_time(time)).cs.year() % 10 : 0;
  const Time within = to_time(timestamp_in_range(zone.period_at(to_time(time), unit.unit).start -
                                                 WideTime{years_into} * 365 * kOneDay));
  return timestamp_in_range(zone.period_at(within, unit.unit).start);
}

using Civil = cctz::civil_second;

Int iso_weekday(Civil clock) {
  return static_cast<Int>(cctz::get_weekday(cctz::civil_day(clock))) + 1;
}

/// An ISO week belongs to the year of its Thursday.
Int iso_week(Civil clock) {
  return (cctz::get_yearday(cctz::civil_day(clock) + (4 - iso_weekday(clock))) - 1) / 7 + 1;
}

struct Part {
  const char* name;
  Int (*of)(Civil);
};

constexpr auto kParts = std::to_array<Part>({
    {"year", [](Civil clock) -> Int { return clock.year(); }},
    {"isoyear",
     [](Civil clock) -> Int { return (cctz::civil_day(clock) + (4 - iso_weekday(clock))).year(); }},
    {"decade", [](Civil clock) -> Int { return clock.year() / 10; }},
    {"century", [](Civil clock) -> Int { return (clock.year() + 99) / 100; }},
    {"millennium", [](Civil clock) -> Int { return (clock.year() + 999) / 1000; }},
    {"quarter", [](Civil clock) -> Int { return (clock.month() + 2) / 3; }},
    {"month", [](Civil clock) -> Int { return clock.month(); }},
    {"week", iso_week},
    {"day", [](Civil clock) -> Int { return clock.day(); }},
    {"doy", [](Civil clock) -> Int { return cctz::get_yearday(cctz::civil_day(clock)); }},
    {"dow", [](Civil clock) -> Int { return iso_weekday(clock) % 7; }},
    {"isodow", iso_weekday},
    {"hour", [](Civil clock) -> Int { return clock.hour(); }},
    {"minute", [](Civil clock) -> Int { return clock.minute(); }},
    {"second", [](Civil clock) -> Int { return clock.second(); }},
});

struct NamedPart {
  explicit NamedPart(Text name) : length(find_unit(name).value_or(UnitLength{1})) {
    std::vector<std::string> names;
    for (const Part& part : kParts) {
      if (same_name(part.name, without_plural(name))) of = part.of;
      names.emplace_back(part.name);
    }
    if (of != nullptr || (length.months == 0 && length.nanoseconds < kSecond)) return;
    throw QueryError(
        fmt::format("a time has no part {}{}", quote(name), suggest(name, names, "it has")));
  }
  /// Null for a part of a second, which counts from the start of the minute.
  Int (*of)(Civil) = nullptr;
  UnitLength length;
};

Int date_part(const NamedPart& part, Timestamp time, const TimeZone& zone) {
  if (part.of != nullptr) return part.of(zone.clock_at(to_time(time)).cs);
  return static_cast<Int>(to_time(time) - round_down(to_time(time), 60 * kSecond)) /
         part.length.nanoseconds;
}

/// The time that reads in UTC as `time` does in the zone.
Timestamp local_reading(const TimeZone& zone, Timestamp time) {
  return timestamp_in_range(WideTime{to_time(time)} +
                            zone.clock_at(to_time(time)).offset * WideTime{kSecond});
}

std::string_view format_time(Timestamp time, const FormatPattern& pattern, const TimeZone& zone) {
  return pattern.format(to_time(time), zone);
}

struct PatternWithYear : ParsePattern {
  explicit PatternWithYear(Text pattern) : ParsePattern(pattern) {
    if (has_year()) return;
    throw QueryError(
        "the pattern has no year; put one before both, as in strptime('2026 ' || x, '%Y …'), or "
        "make "
        "it an input's `time_format`, which goes by the file's date");
  }
};

Timestamp parse_time(Text text, const PatternWithYear& pattern, const TimeZone& zone) {
  const auto [time, has_offset] = pattern.parse(text);
  if (time.status == Parsed::Status::invalid) {
    throw QueryError(
        fmt::format("{} is not a time of the form {}", quote(text), quote(pattern.text())));
  }
  if (!time.has_value()) return timestamp_in_range(WideTime{kForever} + 1);
  return timestamp_in_range(has_offset ? time.value : zone.from_clock(time.value).first);
}

double epoch_seconds(Timestamp time) {
  return to_time(time) == kForever ? kEpochOfForever : seconds(time.time_since_epoch());
}

/// The zone is its last argument, and may be left out for UTC.
template <auto function, class A, class B>
void add_with_zone(FunctionTable& table, const char* name, bool can_fail = false) {
  add_scalar(
      table, name,
      +[](A a, B b) {
        static const TimeZone utc;
        return function(a, b, utc);
      },
      can_fail);
  add_scalar(table, name, function, can_fail);
}

/// `hour(t)` is `date_part('hour', t)`, and so on.
void add_part_shorthands(FunctionTable& table) {
  for (const Part& part : kParts) {
    table.add_generic(part.name, 1, 2, [name = part.name](std::vector<Expr> args) {
      args.insert(args.begin(), name);
      return call("date_part", std::move(args));
    });
  }
  table.add_alias("dayofweek", "dow");
  table.add_alias("dayofyear", "doy");
  table.add_alias("dayofmonth", "day");
}

}  // namespace

void add_time_functions(FunctionTable& table) {
  add_scalar(table, "seconds", seconds);
  add_scalar(table, "epoch", seconds);
  add_scalar(table, "epoch", epoch_seconds);
  add_scalar(
      table, "to_timestamp",
      +[](Int count) { return timestamp_in_range(WideTime{count} * kSecond); }, kCanFail);
  add_scalar(table, "to_timestamp", from_seconds, kCanFail);
  add_scalar(table, "timezone", local_reading, kCanFail);
  add_with_zone<date_trunc, const TruncationUnit&, Timestamp>(table, "date_trunc", kCanFail);
  add_with_zone<date_part, const NamedPart&, Timestamp>(table, "date_part");
  add_with_zone<format_time, Timestamp, const FormatPattern&>(table, "strftime");
  add_with_zone<parse_time, Text, const PatternWithYear&>(table, "strptime", kCanFail);
  table.add_alias("datepart", "date_part");
  table.add_alias("datetrunc", "date_trunc");
  add_part_shorthands(table);
}

}  // namespace whilst
