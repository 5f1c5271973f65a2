#pragma once

#include "engine/text/date_spellings.hpp"
#include "engine/time/time_pattern.hpp"

namespace whilst {

/// Any year would do that has every day.
inline constexpr int kLeapYear = 2000;

/// The spellings that an input's times may have: its `time_format`, and the usual ones.
struct TimeSpelling {
  std::optional<ParsePattern> pattern;

  SpeltTime parse(std::string_view text, const DateHints& hints = {}) const {
    if (!pattern) return parse_spelt_time(text, hints);
    const WrittenTime own = pattern->parse(text, hints.year.value_or(kLeapYear));
    if (own.time.status != Parsed::Status::invalid)
      return pattern->has_year() || hints.year ? SpeltTime{own}
                                               : SpeltTime{{}, SpeltTime::Lack::year};
    // Any that has an order of day and month might contradict the pattern.
    const SpeltTime usual = parse_spelt_time(text);
    return usual.lacks == SpeltTime::Lack::none && usual.shows == DayOrder::unknown ? usual
                                                                                    : SpeltTime();
  }
};

/// Follows times that have no year over New Year.
class YearCounter {
 public:
  /// The time is in kLeapYear. Returns how many years it is after the first. It is put nearest to
  /// the one before or, if the times `ascend`, at most a month before that.
  int years_to(Time time, bool ascend) {
    constexpr Time kDayLength = 86'400 * kSecond;
    const Time furthest_back = (ascend ? 31 : 183) * kDayLength;
    const Time step = time - last_.value_or(time);
    if (step < -furthest_back) ++years_;
    if (step > 366 * kDayLength - furthest_back) --years_;
    last_ = time;
    return years_;
  }

 private:
  std::optional<Time> last_;
  int years_ = 0;
};

}  // namespace whilst
