#include "operators/common/grid.hpp"

#include <fmt/core.h>

#include "engine/text/times.hpp"
#include "engine/text/wording.hpp"

namespace whilst {

Grid::Grid(Arguments& arguments) {
  arguments.require_starts();
  if (arguments.positional()[0].type() == Type::string) {
    read_calendar(arguments);
  } else if (!arguments.option("time_zone").empty()) {
    arguments.fail("time zone",
                   "goes only with the sizes 'day', 'week', 'month', 'quarter' and 'year'");
  } else {
    size_ = arguments.length(0, "size", Arguments::Sign::positive);
    description_ = arguments.describe(size_);
  }
  if (arguments.positional().back().type() == Type::string && arguments.positional().size() > 1) {
    arguments.fail("time zone", "goes by name, as in time_zone => 'Europe/Berlin'");
  }
  offset_ = arguments.length(1, "offset", Arguments::Sign::any);
  if (size_ == 0 && offset_ % kSecond != 0)
    arguments.fail("offset", "must be whole seconds on a calendar");
  if (offset_ != 0) description_ += ", " + arguments.describe(offset_);
}

void Grid::read_calendar(Arguments& arguments) {
  const Value unit = arguments.constant(arguments.positional()[0], "size");
  const bool is_length = parse_duration(unit.string()).has_value();
  if (!is_length) unit_ = parse_calendar_unit(unit.string());
  if (is_length || unit_ < CalendarUnit::day) {
    arguments.fail("size",
                   "is a duration without quotes, such as 1h, or one of 'day', 'week', 'month', "
                   "'quarter' and 'year'");
  }
  arguments.require_calendar();
  description_ = lower_case(unit.to_sql());
  for (const Expr& option : arguments.option("time_zone")) {
    const Value name = arguments.constant(option, "time zone");
    if (name.type() != Type::string)
      arguments.fail("time zone", "must be a name, such as 'Europe/Berlin'");
    zone_ = TimeZone(name.string());
    description_ += " in " + name.string();
  }
}

Grid::Cell Grid::cell_at(Time time) const {
  if (size_ == 0) {
    const Period period = zone_.period_at(time, unit_, offset_ / kSecond);
    return {clamp_time(period.start), clamp_time(period.end)};
  }
  const WideTime start = round_down(time, size_, offset_);
  return {clamp_time(start), clamp_time(start + size_)};
}

}  // namespace whilst
