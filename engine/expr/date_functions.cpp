// Dates, and the functions that count by the calendar, in UTC.

#include <fmt/core.h>

#include <cmath>

#include "engine/expr/months.hpp"
#include "engine/expr/scalar.hpp"
#include "engine/text/clock_text.hpp"
#include "engine/text/times.hpp"
#include "engine/time/calendar.hpp"

namespace whilst {
namespace {

using Count = std::int64_t;

cctz::civil_second clock_of(Timestamp time) { return TimeZone().clock_at(to_time(time)).cs; }

WideTime nanoseconds_at(cctz::civil_second clock) {
  return WideTime{clock - cctz::civil_second()} * kSecond;
}

WideTime months_since_1970(Timestamp time) {
  return cctz::civil_month(clock_of(time)) - cctz::civil_month();
}

cctz::civil_month month_numbered(WideTime months) {
  constexpr WideTime kBeyondAnyTime = 12'000;
  return cctz::civil_month() +
         static_cast<Count>(std::clamp(months, -kBeyondAnyTime, kBeyondAnyTime));
}

/// A day that the month lacks becomes its last.
Timestamp add_months(Timestamp time, Count months) {
  if (to_time(time) == kForever) return time;
  const cctz::civil_day day(clock_of(time));
  const cctz::civil_month month = month_numbered(months_since_1970(time) + months);
  const cctz::civil_day moved =
      std::min(cctz::civil_day(month) + (day.day() - 1), cctz::civil_day(month + 1) - 1);
  return timestamp_in_range(to_time(time) + WideTime{moved - day} * kOneDay);
}

Timestamp make_timestamp(Count year, Count month, Count day, Count hour, Count minute,
                         double second) {
  const auto small = [](Count part) {
    return static_cast<int>(std::clamp<Count>(part, -1, 99'999));
  };
  const ClockText clock{small(year), small(month), small(day), small(hour), small(minute)};
  const Parsed time = clock.to_time().time;
  const bool is_valid = time.has_value() && second >= 0 && second < 60 &&
                        std::min({month, day, hour + 1, minute + 1}) > 0;
  if (!is_valid) {
    throw QueryError(fmt::format("{}-{:02}-{:02} {:02}:{:02}:{:02} is not a time from 1678 to 2261",
                                 year, month, day, hour, minute, second));
  }
  return timestamp_in_range(WideTime{time.value} +
                            (time.value == kForever ? 0 : std::llround(second * kSecond)));
}

struct CountedUnit {
  explicit CountedUnit(std::string_view name) : length(length_of_unit(name)) {}
  UnitLength length;
};

/// How many times a new day, month and so on begins between the two.
Count date_diff(const CountedUnit& unit, Timestamp from, Timestamp to) {
  if (to_time(from) == kForever || to_time(to) == kForever)
    throw QueryError("the year 9999 stands for never, which is at no distance");
  const WideTime count = unit.length.number_at(to_time(to)) - unit.length.number_at(to_time(from));
  if (count != static_cast<Count>(count))
    throw QueryError("the difference is out of the range of INT");
  return static_cast<Count>(count);
}

void check_width(Count width) {
  if (width <= 0) throw QueryError("the width of a bucket must be more than 0");
}

Count bucket_of_ticks(Count width, Count time, Count origin) {
  check_width(width);
  return to_time(timestamp_in_range(round_down(time, width, origin)));
}

Timestamp date_bin(Duration width, Timestamp time, Timestamp origin) {
  if (to_time(time) == kForever) return time;
  return to_timestamp(bucket_of_ticks(width.count(), to_time(time), to_time(origin)));
}

Timestamp bucket_of_months(Count width, Timestamp time, Timestamp origin) {
  check_width(width);
  if (to_time(time) == kForever) return time;
  const auto first = static_cast<Count>(months_since_1970(origin));
  return timestamp_in_range(
      nanoseconds_at(month_numbered(round_down(months_since_1970(time), width, first))));
}

/// As in TimescaleDB and DuckDB, buckets count from the first Monday of 2000, or months from its
/// first day. The third argument is another origin, or an offset.
Expr bind_time_bucket(const std::vector<Expr>& args) {
  const Expr& time = args[1];
  if (time.type() == Type::integer)
    return call("date_bin", {args[0], time, args.size() > 2 ? args[2] : Expr(0)});
  const std::optional<MonthsAndRest> months = split_months(args[0]);
  if (months && !is_true(months->rest == Duration()))
    throw QueryError("a bucket is so many months or of a fixed length, and not both");
  if (args.size() > 2 && args[2].type() == Type::duration)
    return bind_time_bucket({args[0], time - args[2]}) + args[2];
  const Expr origin = args.size() > 2 ? args[2] : Expr(months ? "2000-01-01" : "2000-01-03");
  const Expr start =
      call("date_bin", {months ? months->months : args[0], time, cast(origin, Type::timestamp)});
  return time.type() == Type::date ? cast(start, Type::date) : start;
}

Column later_by_days(Call& call, std::size_t date, int sign) {
  return scalar::apply_to_rows(
      call, [=](const Column* args, std::size_t row, ColumnBuilder& result) {
        const Time day = args[date].integer(row);
        const WideTime moved = day + WideTime{sign} * args[1 - date].integer(row) * kOneDay;
        result.add_integer(day == kForever ? day : to_time(timestamp_in_range(moved)));
      });
}

Column days_between(Call& call) {
  return scalar::apply_to_rows(call,
                               [](const Column* args, std::size_t row, ColumnBuilder& result) {
                                 result.add_integer(date_diff(scalar::prepared<CountedUnit>("day"),
                                                              to_timestamp(args[1].integer(row)),
                                                              to_timestamp(args[0].integer(row))));
                               });
}

void add_date_arithmetic(FunctionTable& table) {
  constexpr auto kInfix = Function::Notation::infix;
  constexpr Type kDate = Type::date;
  constexpr Type kInt = Type::integer;
  table.add({kDate, kInt},
            {"+", kInfix, kDate, [](Call& call) { return later_by_days(call, 0, 1); }, kCanFail});
  table.add({kInt, kDate},
            {"+", kInfix, kDate, [](Call& call) { return later_by_days(call, 1, 1); }, kCanFail});
  table.add({kDate, kInt},
            {"-", kInfix, kDate, [](Call& call) { return later_by_days(call, 0, -1); }, kCanFail});
  table.add({kDate, kDate}, {"-", kInfix, kInt, days_between, kCanFail});
}

Duration no_length(Count /*months*/) { throw QueryError("months have no fixed length"); }

}  // namespace

void add_date_functions(FunctionTable& table) {
  using Args = const std::vector<Expr>&;
  add_date_arithmetic(table);
  add_scalar(table, kMonths, no_length, kCanFail);
  add_scalar(table, "add_months", add_months, kCanFail);
  add_scalar(table, "make_timestamp", make_timestamp, kCanFail);
  add_scalar(table, "date_diff", date_diff, kCanFail);
  table.add_alias("datediff", "date_diff");
  add_scalar(table, "date_bin", date_bin, kCanFail);
  add_scalar(table, "date_bin", bucket_of_ticks, kCanFail);
  add_scalar(table, "date_bin", bucket_of_months, kCanFail);
  table.add_generic("time_bucket", 2, 3, bind_time_bucket);
  table.add_generic("date", 1, 1, [](Args args) { return cast(args[0], Type::date); });
  table.add_generic("date_add", 2, 2, [](Args args) { return args[0] + args[1]; });
  table.add_generic("make_date", 3, 3, [](Args args) {
    return cast(call("make_timestamp", {args[0], args[1], args[2], 0, 0, 0}), Type::date);
  });
  table.add_generic("last_day", 1, 1, [](Args args) {
    const Expr next = call("add_months", {call("date_trunc", {"month", args[0]}), 1});
    return cast(next, Type::date) - 1;
  });
  table.add_generic("dayname", 1, 1, [](Args args) { return call("strftime", {args[0], "%A"}); });
  table.add_generic("monthname", 1, 1, [](Args args) { return call("strftime", {args[0], "%B"}); });
}

}  // namespace whilst
