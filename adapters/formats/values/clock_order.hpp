#pragma once

#include <optional>

#include "engine/time/calendar.hpp"

namespace whilst {

/// Tells the two passes through the hour that clocks repeat apart, by the order of a column's
/// times. That may be ascending or descending, and a little untidy.
class ClockOrder {
 public:
  /// For each of the column's times in turn. Nothing if the order rules both passes out.
  std::optional<WideTime> place(TimeZone::Passes passes);
  /// Whether some were taken for the earlier in the order, and no step back has confirmed that.
  bool has_guessed() const { return has_guessed_ || is_before_turn(); }
  bool is_before_turn() const { return hour_ && !hour_->has_turned; }
  bool has_direction() const { return steps_up_ + steps_down_ > 0; }
  void expect_descent() { ++steps_down_; }

 private:
  /// The times in a row that are in one repeated hour.
  struct Hour {
    WideTime first;
    bool has_turned = false;
    bool turned_on_a_tie = false;
  };

  /// How far `time` is on from the last, in the column's direction.
  WideTime step_to(WideTime time) const;
  void move_to(WideTime time);
  void leave_hour(WideTime time);
  std::optional<WideTime> place_in_hour(WideTime earlier, WideTime later);

  std::optional<WideTime> last_;
  std::optional<Hour> hour_;
  std::size_t steps_up_ = 0;
  std::size_t steps_down_ = 0;
  WideTime last_step_ = 0;
  bool has_ties_ = false;
  bool has_guessed_ = false;
};

}  // namespace whilst
