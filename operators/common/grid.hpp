#pragma once

#include "engine/time/calendar.hpp"
#include "operators/common/arguments.hpp"

namespace whilst {

/// Cuts time into cells: of one size, or the days, weeks and so on of a time zone.
class Grid {
 public:
  /// From `(size [, offset] [, time_zone => name])`.
  explicit Grid(Arguments& arguments);

  struct Cell {
    Time start;
    Time end;
  };

  /// Cut short at the ends of the range of time.
  Cell cell_at(Time time) const;
  const std::string& description() const { return description_; }

 private:
  void read_calendar(Arguments& arguments);

  Time size_ = 0;  // 0 on a calendar.
  Time offset_ = 0;
  CalendarUnit unit_ = CalendarUnit::day;
  TimeZone zone_;
  std::string description_;
};

}  // namespace whilst
