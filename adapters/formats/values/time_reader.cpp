#include "adapters/formats/values/time_reader.hpp"

#include <fmt/core.h>

#include "engine/text/wording.hpp"

namespace whilst {
namespace {

using Lack = SpeltTime::Lack;

std::optional<ParsePattern> read_time_format(Settings& settings) {
  const Setting* setting = settings.find("time_format");
  if (setting == nullptr || same_name(setting->value, "iso")) return std::nullopt;
  if (parse_unit(setting->value))
    setting->value_at.fail("the `time_format` of an input is a pattern; for numbers, set `unit`");
  ParsePattern pattern = setting->value_at.blame([&] { return ParsePattern(setting->value); });
  if (pattern.has_year() || pattern.has_day()) return pattern;
  setting->value_at.fail(
      "`time_format` is a pattern with a date in it, such as '%d/%m/%Y %H:%M'; if the times have "
      "none, put one before them, as in time = day || ' ' || clock");
}

/// What has just been sent is from the pass that it is now.
std::optional<WideTime> pass_near(Time now, TimeZone::Passes passes) {
  const WideTime reach = (passes.second - passes.first) / 2;
  for (const WideTime pass : {passes.first, passes.second}) {
    if (pass - reach <= now && now < pass + reach) return pass;
  }
  return std::nullopt;
}

}  // namespace

std::optional<TimeZone> read_time_zone(Settings& settings) {
  const Setting* setting = settings.find("time_zone");
  if (setting == nullptr) return std::nullopt;
  return setting->value_at.blame([&] { return TimeZone(setting->value); });
}

TimeReader::TimeReader(Settings& settings)
    : options_(std::make_shared<const Options>(Options{
          {read_time_format(settings)},
          read_time_zone(settings),
          settings.choice<DayOrder>("date_order",
                                    {{"dmy", DayOrder::day_first}, {"mdy", DayOrder::month_first}}),
          settings.choice<Pass>("repeated_hour", {{"first", &TimeZone::Passes::first},
                                                  {"second", &TimeZone::Passes::second}})})),
      order_(options_->order.value_or(DayOrder::unknown)) {}

Parsed TimeReader::read(std::string_view text, const FieldPlace& place, Time not_before) {
  has_refused_pass_ = false;
  SpeltTime spelt = spelling().parse(text, hints());
  if (place.conventions != nullptr) {
    if (order_ == DayOrder::unknown &&
        (spelt.lacks == Lack::order || spelt.shows != DayOrder::unknown))
      spelt = in_order_of_column(text, place, spelt.shows);
    if (spelt.lacks == Lack::year) spelt = in_year(text, place);
  }
  if (!zone() || spelt.has_offset || !spelt.time.has_value()) return spelt.time;
  depends_on_order_ |= !options_->pass;
  const bool had_guessed = has_guessed_end_ || clock_order_.has_guessed();
  const std::optional<WideTime> time = in_zone(spelt.time.value, place, not_before);
  if (!had_guessed && (has_guessed_end_ || clock_order_.is_before_turn())) first_repeated_ = text;
  has_refused_pass_ = !time;
  return time ? time_in_range(*time) : Parsed();
}

/// In a column with both orders, only the values that show the first of them are read.
SpeltTime TimeReader::in_order_of_column(std::string_view text, const FieldPlace& place,
                                         DayOrder shown) {
  const Conventions::Dates& dates = place.conventions->dates_of(place.field, spelling());
  if (dates.has_both_orders()) {
    depends_on_order_ = true;
    if (first_order_ == DayOrder::unknown) first_order_ = shown;
    return shown == DayOrder::unknown ? SpeltTime() : spelling().parse(text, {first_order_});
  }
  if (!place.conventions->is_of_senders()) order_ = shown;
  if (!dates.day_first_at.empty()) order_ = DayOrder::day_first;
  if (!dates.month_first_at.empty()) order_ = DayOrder::month_first;
  return spelling().parse(text, hints());
}

SpeltTime TimeReader::in_year(std::string_view text, const FieldPlace& place) {
  const Parsed yearless = spelling().parse(text, {.year = kLeapYear}).time;
  if (!yearless.has_value()) return {};
  depends_on_order_ = true;
  const auto& all = place.conventions->dates_of(place.field, spelling()).years;
  const auto own = all.find(place.file);
  const int year = own != all.end()
                       ? own->second.first + years_.years_to(yearless.value, own->second.ascend)
                       : latest_year_of(yearless.value, place.conventions->now());
  return spelling().parse(text, {.year = year});
}

std::optional<WideTime> TimeReader::in_zone(Time clock, const FieldPlace& place, Time not_before) {
  const TimeZone::Passes passes = zone()->from_clock(clock);
  if (options_->pass) return passes.**options_->pass;
  const bool is_repeated = passes.first != passes.second;
  if (is_repeated && passes.first < not_before) return passes.second;
  if (is_repeated && place.conventions != nullptr && place.conventions->is_of_senders())
    return pass_near(place.conventions->now(), passes);
  if (is_repeated && place.conventions != nullptr && !clock_order_.has_direction() &&
      place.conventions->dates_of(place.field, spelling()).descending.contains(place.file))
    clock_order_.expect_descent();
  // Ends are in no order.
  if (not_before == kAlways) return clock_order_.place(passes);
  has_guessed_end_ |= is_repeated;
  return passes.first;
}

bool TimeReader::looks_like_time(std::string_view text) const {
  const SpeltTime spelt = spelling().parse(text, {.has_short_years = hints().has_short_years});
  return !spelt.may_be_no_date &&
         (spelt.time.has_value() || spelt.lacks == Lack::order || spelt.lacks == Lack::year);
}

std::string TimeReader::why_no_order(const FieldPlace& place) const {
  const Conventions::Dates none;
  const Conventions::Dates& dates = place.conventions == nullptr || options_->order
                                        ? none
                                        : place.conventions->dates_of(place.field, spelling());
  if (dates.has_both_orders()) {
    return fmt::format(
        "is in a column with both orders of day and month: {} has the day first, and {} the month",
        dates.day_first_at, dates.month_first_at);
  }
  if (order_ == DayOrder::unknown) {
    return "can mean two days, and no other row says which; set `date_order` to 'dmy' or 'mdy', or "
           "give a `time_format`";
  }
  return fmt::format("does not have the {} first, as {}",
                     order_ == DayOrder::day_first ? "day" : "month",
                     options_->order ? "`date_order` says" : "earlier rows do");
}

std::string TimeReader::why_not(std::string_view text, const FieldPlace& place) const {
  const SpeltTime spelt = spelling().parse(text, hints());
  const bool is_against_first = first_order_ != DayOrder::unknown &&
                                spelt.shows != DayOrder::unknown && spelt.shows != first_order_;
  if (spelt.lacks == Lack::order || spelt.lacks == Lack::agreed_order || is_against_first)
    return why_no_order(place);
  if (spelt.lacks == Lack::day_that_exists) return "is not a date and time that exists";
  if (spelt.lacks == Lack::full_year) {
    return "can mean more than one day; set `date_order` to 'dmy' or 'mdy' if the year is last, or "
           "else give a `time_format`";
  }
  if (has_refused_pass_) {
    return fmt::format(
        "the clocks of {} show twice, as they go back, and the order of the records does not tell "
        "which is meant; set `repeated_hour` to 'first' or 'second'",
        zone()->name());
  }
  if (spelt.lacks == Lack::year)
    return "has no year, and no year fits; put one before it with `time`";
  if (spelt.time.status != Parsed::Status::invalid) return "is outside the years 1678 to 2261";
  if (!spelling().pattern) return {};
  return fmt::format("does not match the `time_format`, {}", quote(spelling().pattern->text()));
}

std::string TimeReader::doubt() const {
  if (!has_guessed_end_ && !clock_order_.has_guessed()) return {};
  return fmt::format(
      "the clocks of {} show {} twice, as they go back, and the order of the records does not tell "
      "which is meant; it is read as the one that comes first, unless you set `repeated_hour`",
      zone()->name(), quote(first_repeated_));
}

}  // namespace whilst
