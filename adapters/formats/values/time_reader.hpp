#pragma once

#include <memory>

#include "adapters/formats/values/clock_order.hpp"
#include "adapters/formats/values/conventions.hpp"
#include "adapters/options/settings.hpp"

namespace whilst {

/// One field of one file.
struct FieldPlace {
  /// Null if values must speak for themselves.
  Conventions* conventions = nullptr;
  std::string file{};
  std::string field{};
};

std::optional<TimeZone> read_time_zone(Settings& settings);

/// Reads the dates and times that are text, by an input's options. It is given one field's values
/// in their order, which settles New Year and the hour that the clocks repeat.
class TimeReader {
 public:
  explicit TimeReader(Settings& settings);

  const TimeSpelling& spelling() const { return options_->spelling; }
  const std::optional<TimeZone>& zone() const { return options_->zone; }

  /// Of the two times that a repeated one can mean, one before `not_before` is ruled out.
  Parsed read(std::string_view text, const FieldPlace& place, Time not_before);
  /// Why `read` has just refused it, as a clause. Empty if it has no spelling of a time.
  std::string why_not(std::string_view text, const FieldPlace& place) const;
  /// Whether it is a time, or would be if its column settled what it leaves open.
  bool looks_like_time(std::string_view text) const;
  /// What the user should know of the values so far, or nothing.
  std::string doubt() const;
  /// Whether the values so far bear on how the next is read.
  bool depends_on_order() const { return depends_on_order_; }

 private:
  using Pass = WideTime TimeZone::Passes::*;

  struct Options {
    TimeSpelling spelling;
    std::optional<TimeZone> zone;
    std::optional<DayOrder> order;
    std::optional<Pass> pass;
  };

  DateHints hints() const { return {order_, options_->order.has_value()}; }
  SpeltTime in_order_of_column(std::string_view text, const FieldPlace& place, DayOrder shown);
  SpeltTime in_year(std::string_view text, const FieldPlace& place);
  std::optional<WideTime> in_zone(Time clock, const FieldPlace& place, Time not_before);
  std::string why_no_order(const FieldPlace& place) const;

  std::shared_ptr<const Options> options_;
  DayOrder order_;
  /// That of the column's first row that shows one, where another row shows the other.
  DayOrder first_order_ = DayOrder::unknown;
  YearCounter years_;
  ClockOrder clock_order_;
  std::string first_repeated_;
  bool has_guessed_end_ = false;
  bool has_refused_pass_ = false;
  bool depends_on_order_ = false;
};

}  // namespace whilst
