#include "tools/whilst/test_tables.hpp"

#include <fmt/core.h>

#include <whilst/producer.hpp>

#include "engine/expr/functions.hpp"
#include "engine/text/numbers.hpp"
#include "engine/text/times.hpp"
#include "engine/text/wording.hpp"

namespace whilst::cli {
namespace {

constexpr std::array<std::string_view, 3> kTimeColumns = {"time", "start", "end"};
constexpr std::size_t kMostEventsInTable = 1'000'000;

/// One time, or those of `FIRST..LAST every STEP`.
std::vector<Time> times_in(const TestTable::Row& row, std::optional<std::size_t> column,
                           const TestClock& clock, Time if_empty) {
  if (!column || !row.cells[*column].text) return {if_empty};
  const TestTable::Cell& cell = row.cells[*column];
  const std::string_view text = *cell.text;
  const std::size_t dots = text.find("..");
  if (dots == std::string_view::npos) return {clock.read(text, cell.at)};
  constexpr std::string_view kEvery = " every ";
  const std::size_t every = lower_case(text).find(kEvery, dots);
  if (every == std::string::npos)
    cell.at.fail("a run of times is written as in `0s..5m every 10s`");
  const Time last = clock.read(text.substr(dots + 2, every - dots - 2), cell.at);
  const Time step = clock.read(text.substr(every + kEvery.size()), cell.at) - clock.begin();
  std::vector times = {clock.read(text.substr(0, dots), cell.at)};
  if (step <= 0 || last < times[0]) cell.at.fail("a run of times must go forward");
  while (times.back() <= last - step && times.size() <= kMostEventsInTable)
    times.push_back(times.back() + step);
  return times;
}

Time end_in(const TestTable::Row& row, std::optional<std::size_t> column, const TestClock& clock) {
  if (!column || !row.cells[*column].text) return kForever;
  return clock.read(*row.cells[*column].text, row.cells[*column].at);
}

void check_header(const TestTable& table, const Schema& columns) {
  std::vector<std::string> names(kTimeColumns.begin(), kTimeColumns.end());
  for (const Field& field : columns) names.push_back(field.name);
  for (const sql::Name& name : table.header) {
    if (std::ranges::any_of(names,
                            [&](const std::string& own) { return same_name(own, name.text); }))
      continue;
    name.at.fail(fmt::format("{} has no column {}{}", quote(table.name.text), quote(name.text),
                             suggest(name.text, names, "there is")));
  }
  if (table.column("time") && (table.column("start") || table.column("end")))
    table.name.at.fail("a table has either `time`, for points, or `start` and `end`");
}

}  // namespace

TestClock::TestClock(TimeKind kind, const std::optional<sql::Name>& begin) : kind_(kind) {
  using namespace std::chrono;
  if (kind == TimeKind::calendar) begin_ = to_time(sys_days(year(2000) / 1 / 1));
  if (begin) begin_ = read(begin->text, begin->at);
}

Time TestClock::read(std::string_view text, const Location& at) const {
  text = trim(text);
  if (kind_ != TimeKind::calendar) {
    if (const std::optional<std::int64_t> ticks = parse_integer(text))
      return add_clamped(begin_, *ticks);
    at.fail("this script counts ticks, so a time is a whole number");
  }
  if (const auto length = text == "0" ? 0 : parse_duration(text))
    return add_clamped(begin_, *length);
  if (const Parsed time = parse_iso_time(text).time; time.has_value()) return time.value;
  at.fail(
      "expected a time since the test began, such as 1m30s, or one such as 2026-01-31T10:00:00Z");
}

std::string TestClock::write(Time time) const {
  return kind_ == TimeKind::calendar ? format_duration(time - begin_)
                                     : std::to_string(time - begin_);
}

Value TestClock::value(const TestTable::Cell& cell, Type type) const {
  if (!cell.text) return Value::null_of(type);
  if (type == Type::timestamp && kind_ == TimeKind::calendar)
    return {type, read(*cell.text, cell.at)};
  Value value = parse_value(*cell.text, type == Type::null ? Type::string : type);
  if (value.is_null() || value.type() != type)
    cell.at.fail(
        fmt::format("{} is no {}; an empty cell is null", quote(*cell.text), type_name(type)));
  return value;
}

bool has_times(const TestTable& table) {
  return std::ranges::any_of(kTimeColumns,
                             [&](std::string_view name) { return table.column(name).has_value(); });
}

EventBatch events_in(const TestTable& table, const Schema& columns, const TestClock& clock,
                     Time start) {
  check_header(table, columns);
  const std::optional<std::size_t> time = table.column("time");
  const std::optional<std::size_t> first = time ? time : table.column("start");
  const std::optional<std::size_t> last = table.column("end");
  const auto value_in = [&](const TestTable::Row& row, std::optional<std::size_t> cell, Type type,
                            Time own) {
    if (!cell || !row.cells[*cell].text) return Value::null_of(type);
    return cell == first && type == Type::timestamp ? Value(type, own)
                                                    : clock.value(row.cells[*cell], type);
  };
  EventBuilder events(columns);
  Buffer<std::int64_t> lines;
  ColumnBuilder texts(Type::string);
  for (const TestTable::Row& row : table.rows) {
    if (time && !row.cells[*time].text) row.cells[*time].at.fail("this row needs a time");
    const Time end = end_in(row, last, clock);
    for (const Time own : times_in(row, first, clock, start)) {
      if (own >= end) row.at.fail("this row must start before it ends");
      if (events.size() == kMostEventsInTable) row.at.fail("a table has at most a million events");
      for (std::size_t i = 0; i < columns.size(); ++i)
        events.columns()[i].add(value_in(row, table.column(columns[i].name), columns[i].type, own));
      events.add(EventKind::interval, own, time ? own + 1 : end);
      lines.push_back(row.line);
      texts.add_string(row.at.text());
    }
  }
  EventBatch all = events.take();
  all.lines = lines.share();
  all.texts = texts.share();
  return all;
}

}  // namespace whilst::cli
