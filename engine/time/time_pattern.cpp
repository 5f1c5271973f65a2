#include "engine/time/time_pattern.hpp"

#include <fmt/core.h>

#include <clocale>
#include <ctime>
#include <map>
#include <whilst/error.hpp>

#include "engine/text/clock_text.hpp"

namespace whilst {
namespace {

bool is_one_of(std::string_view letters, char letter) {
  return letters.find(letter) != std::string_view::npos;
}

std::vector<PatternItem> items_of(std::string_view pattern) {
  constexpr std::string_view kCodes = "aAbBcCdDefFgGhHIjklmMnpPrRsStTuUVwWxXyYzZ%";
  std::vector<PatternItem> items;
  for (Scanner text(pattern); !text.at_end();) {
    const bool is_code = text.take('%');
    std::string modifiers;
    if (is_code) {
      modifiers = text.take_any("-_0^#");
      modifiers += text.take_digits(2);
      modifiers += text.take_while([](char c) { return is_one_of("EO:", c); }, 1);
    }
    const std::string_view letter = text.take_while([](char /*any*/) { return true; }, 1);
    if (is_code && (letter.empty() || !is_one_of(kCodes, letter[0]) ||
                    (modifiers.ends_with(':') && letter != "z"))) {
      throw QueryError(fmt::format("a time pattern has no code {}; a percent sign is `%%`",
                                   quote('%' + modifiers + std::string(letter))));
    }
    items.push_back({is_code, letter[0], std::move(modifiers)});
  }
  return items;
}

/// Gathers what the codes of a pattern find in one text.
class PatternReader {
 public:
  PatternReader(std::string_view text, int year) : text_(text) { clock_.year = year; }

  WrittenTime read(std::span<const PatternItem> items) {
    for (const PatternItem& item : items) {
      if (!(item.is_code ? read_code(item.letter) : read_literal(item.letter))) return {};
    }
    skip_spaces();
    if (!text_.at_end()) return {};
    if (!epoch_.empty()) return epoch_time();
    return settle_hour() && settle_date() ? clock_.to_time() : WrittenTime();
  }

 private:
  static constexpr std::string_view kSpaces = " \t\n\r\f\v";
  static constexpr int kAbsent = -1;

  bool skip_spaces() {
    text_.take_any(kSpaces);
    return true;
  }

  bool read_literal(char c) { return is_one_of(kSpaces, c) ? skip_spaces() : text_.take(c); }

  bool read_code(char code) {
    switch (code) {
      case 'Y':
      case 'G': return read_number(clock_.year, 0, 9999);
      case 'y':
      case 'g': return read_number(short_year_, 0, 99);
      case 'C': return read_number(century_, 0, 99);
      case 'm': return read_number(clock_.month, 1, 12);
      case 'b':
      case 'B':
      case 'h': return read_name(kMonthNames, clock_.month, 1);
      case 'd':
      case 'e': return read_number(day_, 1, 31);
      case 'j': return read_number(day_of_year_, 1, 366);
      case 'U':
      case 'W':
      case 'V': week_code_ = code; return read_number(week_, code == 'V' ? 1 : 0, 53);
      case 'a':
      case 'A': return read_name(kWeekdayNames, weekday_, 0);
      case 'u': return read_number(weekday_, 1, 7);
      case 'w': return read_number(weekday_, 0, 6);
      default: return read_clock_code(code);
    }
  }

  bool read_clock_code(char code) {
    switch (code) {
      case 'H':
      case 'k': return read_number(clock_.hour, 0, 23);
      case 'I':
      case 'l': has_twelve_hours_ = true; return read_number(clock_.hour, 1, 12);
      case 'p':
      case 'P': return read_name(std::array<std::string_view, 2>{"am", "pm"}, half_, 0);
      case 'M': return read_number(clock_.minute, 0, 59);
      case 'S': return read_number(clock_.second, 0, 60);
      case 'f':
        clock_.nanoseconds = take_fraction(text_).value_or(kAbsent);
        return clock_.nanoseconds >= 0;
      case 's': epoch_ = text_.take_any("-0123456789"); return !epoch_.empty();
      case 'z':
        skip_spaces();
        clock_.offset = text_.take("z") ? 0 : take_offset(text_);
        return clock_.offset.has_value();
      case '%': return text_.take('%');
      default: return skip_spaces();
    }
  }

  /// It stops before a digit that would make any number too large, so that "%m%d" reads 415.
  bool read_number(int& number, int least, int greatest) {
    skip_spaces();
    if (!text_.at_digit()) return false;
    number = 0;
    for (int room = greatest; room > 0 && number * 10 <= greatest && text_.at_digit(); room /= 10)
      number = number * 10 + text_.take_number(1).value_or(0);
    return number >= least && number <= greatest;
  }

  bool read_name(std::span<const std::string_view> names, int& number, int first) {
    const auto found = std::ranges::find_if(names, [&](std::string_view name) {
      return text_.take(name) || text_.take(name.substr(0, 3));
    });
    number = first + static_cast<int>(found - names.begin());
    return found != names.end();
  }

  WrittenTime epoch_time() const {
    Parsed time = parse_scaled(epoch_, kSecond);
    const std::int64_t fraction =
        epoch_.starts_with('-') ? -clock_.nanoseconds : clock_.nanoseconds;
    if (time.has_value()) time = time_in_range(WideTime{time.value} + fraction);
    return {time, true};
  }

  bool settle_hour() {
    if (half_ == 0 && clock_.hour > 12) return false;
    if (has_twelve_hours_ || half_ != kAbsent)
      clock_.hour = clock_.hour % 12 + (half_ == 1 ? 12 : 0);
    return true;
  }

  bool settle_date() {
    if (short_year_ != kAbsent)
      clock_.year = century_ == kAbsent ? full_year(short_year_) : century_ * 100 + short_year_;
    if (day_ != kAbsent) clock_.day = day_;
    if (day_ != kAbsent || (day_of_year_ == kAbsent && week_ == kAbsent)) return true;
    const cctz::civil_day day =
        day_of_year_ != kAbsent ? cctz::civil_day(clock_.year, 1, day_of_year_) : day_of_week();
    // An ISO week belongs to the year of its Thursday.
    const bool is_iso = day_of_year_ == kAbsent && week_code_ == 'V';
    if ((is_iso ? day + 3 - (weekday_ + 6) % 7 : day).year() != clock_.year) return false;
    clock_.year = static_cast<int>(day.year());
    clock_.month = day.month();
    clock_.day = day.day();
    return true;
  }

  /// Week 1 begins on the year's first Sunday or Monday, or else holds its 4 January.
  cctz::civil_day day_of_week() const {
    const bool from_sunday = week_code_ == 'U';
    const cctz::civil_day first =
        cctz::prev_weekday(cctz::civil_day(clock_.year, 1, week_code_ == 'V' ? 5 : 8),
                           from_sunday ? cctz::weekday::sunday : cctz::weekday::monday);
    return first + cctz::diff_t{7} * (week_ - 1) + (weekday_ + (from_sunday ? 0 : 6)) % 7;
  }

  Scanner text_;
  ClockText clock_;
  std::string_view epoch_;
  int short_year_ = kAbsent;
  int century_ = kAbsent;
  int day_ = kAbsent;
  int day_of_year_ = kAbsent;
  int week_ = kAbsent;
  int weekday_ = kAbsent;
  int half_ = kAbsent;
  char week_code_ = 0;
  bool has_twelve_hours_ = false;
};

std::tm tm_of(const cctz::time_zone::absolute_lookup& clock) {
  const cctz::civil_day day(clock.cs);
  std::tm parts{};
  parts.tm_year = static_cast<int>(day.year() - 1900);
  parts.tm_mon = day.month() - 1;
  parts.tm_mday = day.day();
  parts.tm_hour = clock.cs.hour();
  parts.tm_min = clock.cs.minute();
  parts.tm_sec = clock.cs.second();
  parts.tm_wday = (static_cast<int>(cctz::get_weekday(day)) + 1) % 7;
  parts.tm_yday = cctz::get_yearday(day) - 1;
  parts.tm_isdst = clock.is_dst ? 1 : 0;
  parts.tm_gmtoff = clock.offset;
  parts.tm_zone = clock.abbr;
  return parts;
}

std::string format_code(const std::string& code, const std::tm& parts) {
  static const locale_t c_locale = newlocale(LC_ALL_MASK, "C", nullptr);
  std::array<char, 128> text{};
  return {text.data(), strftime_l(text.data(), text.size(), code.c_str(), &parts, c_locale)};
}

/// Of six digits, or as many as the code's width.
std::string format_fraction(Time time, const std::string& modifiers) {
  const std::int64_t nanoseconds = time == kForever ? 0 : (time % kSecond + kSecond) % kSecond;
  return fmt::format("{:09}", nanoseconds)
      .substr(0, static_cast<std::size_t>(Scanner(modifiers).take_number(2).value_or(6)));
}

}  // namespace

ParsePattern::ParsePattern(std::string_view pattern) : text_(pattern) {
  add(pattern);
  check_combination();
}

void ParsePattern::add(std::string_view pattern) {
  static const std::map<char, std::string_view> shorthands = {
      {'c', "%a %b %e %T %Y"}, {'D', "%m/%d/%y"}, {'F', "%Y-%m-%d"}, {'r', "%I:%M:%S %p"},
      {'R', "%H:%M"},          {'T', "%H:%M:%S"}, {'x', "%D"},       {'X', "%T"}};
  for (PatternItem& item : items_of(pattern)) {
    if (item.is_code && shorthands.contains(item.letter)) {
      add(shorthands.at(item.letter));
    } else {
      items_.push_back(std::move(item));
    }
  }
}

bool ParsePattern::has_any(std::string_view codes) const {
  return std::ranges::any_of(items_, [&](const PatternItem& item) {
    return item.is_code && is_one_of(codes, item.letter);
  });
}

void ParsePattern::check_combination() const {
  const auto refuse_if = [](bool is_wrong, const char* why) {
    if (is_wrong) throw QueryError(why);
  };
  refuse_if(has_any("Z"), "`%Z` cannot be read; for a zone, write `%z` or the letters themselves");
  refuse_if(has_any("s") && has_any("YyCGgmbBhdejUWVHkIlpPMS"),
            "`%s` is the whole time, so only `%f` and `%z` go with it");
  refuse_if(has_any("C") && !has_any("y"), "`%C` needs `%y`");
  refuse_if(has_any("p") && !has_any("HkIl"), "`%p` needs an hour");
  if (has_day()) {
    refuse_if(has_any("Gg") && !has_any("Yy"), "`%G` is the year of an ISO week; a day takes `%Y`");
    refuse_if(has_any("de") && !has_any("mbBh"),
              "a day of the month needs its month, `%m` or `%b`");
    return;
  }
  refuse_if(has_any("V") != has_any("Gg"), "an ISO week, `%V`, goes with its own year, `%G`");
  refuse_if(has_any("UWV") && !has_any("aAuw"),
            "a week needs a day of the week, `%u`, `%w` or `%a`");
  refuse_if(has_any("aAuw") && !has_any("UWVs"), "a day of the week needs a week or a date");
}

WrittenTime ParsePattern::parse(std::string_view text, int year) const {
  return PatternReader(trim(text), year).read(items_);
}

FormatPattern::FormatPattern(std::string_view pattern)
    : items_(items_of(pattern)),
      has_fraction_(std::ranges::any_of(
          items_, [](const PatternItem& item) { return item.is_code && item.letter == 'f'; })) {}

std::string_view FormatPattern::format(Time time, const TimeZone& zone) const {
  const Time shown =
      has_fraction_ || time == kForever ? time : time / kSecond - (time % kSecond < 0 ? 1 : 0);
  if (shown != last_time_ || zone != last_zone_) {
    last_text_ = format_anew(time, zone);
    last_time_ = shown;
    last_zone_ = zone;
  }
  return last_text_;
}

std::string FormatPattern::format_anew(Time time, const TimeZone& zone) const {
  const cctz::time_zone::absolute_lookup clock = zone.clock_at(time);
  const std::tm parts = tm_of(clock);
  std::string text;
  for (const auto& [is_code, letter, modifiers] : items_) {
    if (!is_code) {
      text += letter;
    } else if (letter == 'f') {
      text += format_fraction(time, modifiers);
    } else if (letter == 's') {
      text += std::to_string(clock.cs - cctz::civil_second() - clock.offset);
    } else if (letter == 'z' && (modifiers.ends_with(':') || modifiers == "E")) {
      text += format_code("%z", parts).insert(3, 1, ':');
    } else {
      text += format_code('%' + modifiers + letter, parts);
    }
  }
  return text;
}

}  // namespace whilst
