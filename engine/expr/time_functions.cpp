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

Timestamp in_range(WideTime time) {
  if (time == static_cast<Time>(time)) return to_timestamp(static_cast<Time>(time));
  throw QueryError("a time is outside the years 1678 to 2261");
}

double seconds(Duration length) {
  return static_cast<double>(static_cast<long double>(length.count()) / kSecond);
}

/// To the microsecond, since a double holds no more of a present-day time.
Timestamp from_seconds(double count) {
  const long double microseconds = std::round(static_cast<long double>(count) * 1'000'000);
  return in_range(std::abs(microseconds) < kForever ? static_cast<WideTime>(microseconds) * 1000
                                                    : WideTime{kForever} + 1);
}

struct TruncationUnit {
  explicit TruncationUnit(Text name) : unit(parse_calendar_unit(name)) {}
  CalendarUnit unit;
};

Timestamp date_trunc(const TruncationUnit& unit, Timestamp time, const TimeZone& zone) {
  if (to_time(time) == kForever) return time;
  return in_range(zone.period_at(to_time(time), unit.unit).start);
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
  explicit NamedPart(Text name) {
    std::vector<std::string> names;
    for (const Part& part : kParts) {
      if (same_name(part.name, name)) of = part.of;
      names.emplace_back(part.name);
    }
    if (of != nullptr) return;
    throw QueryError(
        fmt::format("a time has no part {}{}", quote(name), suggest(name, names, "it has")));
  }

  Int (*of)(Civil) = nullptr;
};

Int date_part(const NamedPart& part, Timestamp time, const TimeZone& zone) {
  return part.of(zone.clock_at(to_time(time)).cs);
}

/// The time that reads in UTC as `time` does in the zone.
Timestamp local_reading(const TimeZone& zone, Timestamp time) {
  return in_range(WideTime{to_time(time)} +
                  zone.clock_at(to_time(time)).offset * WideTime{kSecond});
}

std::string format_time(Timestamp time, const FormatPattern& pattern, const TimeZone& zone) {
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
  if (!time.has_value()) return in_range(WideTime{kForever} + 1);
  return in_range(has_offset ? time.value : zone.from_clock(time.value).first);
}

double epoch_seconds(Timestamp time) {
  return to_time(time) == kForever ? kEpochOfForever : seconds(time.time_since_epoch());
}

/// The zone is its last argument, and may be left out for UTC.
template <auto function, class A, class B>
void add_with_zone(FunctionTable& table, const char* name, bool can_fail = false) {
  add_scalar(table, name, +[](A a, B b) { return function(a, b, TimeZone()); }, can_fail);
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
}

}  // namespace

void add_time_functions(FunctionTable& table) {
  add_scalar(table, "seconds", seconds);
  add_scalar(table, "epoch", seconds);
  add_scalar(table, "epoch", epoch_seconds);
  add_scalar(
      table, "to_timestamp", +[](Int count) { return in_range(WideTime{count} * kSecond); },
      kCanFail);
  add_scalar(table, "to_timestamp", from_seconds, kCanFail);
  add_scalar(table, "timezone", local_reading, kCanFail);
  add_with_zone<date_trunc, const TruncationUnit&, Timestamp>(table, "date_trunc", kCanFail);
  add_with_zone<date_part, const NamedPart&, Timestamp>(table, "date_part");
  add_with_zone<format_time, Timestamp, const FormatPattern&>(table, "strftime");
  add_with_zone<parse_time, Text, const PatternWithYear&>(table, "strptime", kCanFail);
  add_part_shorthands(table);
}

}  // namespace whilst
