#include "engine/text/date_spellings.hpp"

#include "engine/text/clock_text.hpp"

namespace whilst {
namespace {

using Lack = SpeltTime::Lack;

/// From 1, or 0 unless the word is the first three letters or more of one of the names.
int number_among(std::span<const std::string_view> names, std::string_view word) {
  const auto found = std::ranges::find_if(
      names, [&](std::string_view name) { return same_name(name.substr(0, word.size()), word); });
  return word.size() < 3 || found == names.end() ? 0 : static_cast<int>(found - names.begin()) + 1;
}

/// Any offset after the milliseconds only says where the writer was.
SpeltTime parse_dotnet_time(Scanner text) {
  const bool is_negative = text.take('-');
  const std::optional<std::int64_t> count = parse_integer(text.take_digits());
  take_offset(text);
  if (!count || (text.rest() != ")/" && text.rest() != ")\\/")) return {};
  if (!is_negative && *count >= kEpochOfLastYear * 1000)
    return {{{Parsed::Status::exact, kForever}, true}};
  return {{time_in_range(WideTime{*count} * (is_negative ? -1'000'000 : 1'000'000)), true}};
}

class SpeltTimeReader {
 public:
  SpeltTimeReader(std::string_view text, const DateHints& hints) : text_(text), hints_(hints) {}

  SpeltTime read() {
    if (!(read_packed() || read_apart()) || !text_.at_end()) return {};
    if (result_.lacks != Lack::none) return result_;
    static_cast<WrittenTime&>(result_) = clock_.to_time();
    if (result_.time.status != Parsed::Status::invalid) return result_;
    return {{}, Lack::day_that_exists};
  }

 private:
  /// Of a date.
  struct Part {
    int value = 0;
    std::size_t digits = 0;  ///< 0 for the name of a month.
  };

  /// 20260131T080000
  bool read_packed() {
    Scanner ahead = text_;
    Scanner date(ahead.take_digits());
    if (date.rest().size() != 8 || !ahead.take("t")) return false;
    Scanner time(ahead.take_digits());
    if (time.rest().size() != 6) return false;
    clock_.year = date.take_number(4).value_or(0);
    for (int* part : {&clock_.month, &clock_.day}) *part = date.take_number(2).value_or(0);
    for (int* part : {&clock_.hour, &clock_.minute, &clock_.second})
      *part = time.take_number(2).value_or(0);
    text_ = ahead;
    return read_after_seconds();
  }

  bool read_apart() {
    skip_weekday();
    const std::optional<Part> a = take_part();
    const std::string_view separator = take_separator();
    const std::optional<Part> b = take_part();
    if (!a || separator.empty() || !b || take_separator().empty()) return false;
    if (Scanner ahead = text_; ahead.take_number(2) && ahead.take(':'))
      return read_year_last(*a, *b);
    const std::optional<Part> c = take_part();
    if (!c || c->digits == 0 || b->digits > 2) return false;
    const bool is_unpadded = a->digits == 4 && (b->digits == 1 || c->digits == 1);
    result_.may_be_no_date =
        text_.at_end() && a->digits > 0 && b->digits > 0 &&
        (separator[0] == '.' ? is_unpadded : separator != "-" && separator != "/");
    return arrange(*a, *b, *c) && (text_.at_end() || (take_lead_in() && read_time_of_day()));
  }

  /// "Jan 31 08:00:00", with a year after it or with none.
  bool read_year_last(Part a, Part b) {
    if (a.digits > 0) std::swap(a, b);
    if (a.digits > 0 || b.digits == 0 || b.digits > 2 || !read_time_of_day()) return false;
    clock_.month = a.value;
    clock_.day = b.value;
    const std::optional<int> year = text_.rest().size() == 4 ? text_.take_number(4) : hints_.year;
    clock_.year = year.value_or(0);
    if (!year) result_.lacks = Lack::year;
    return true;
  }

  void skip_weekday() {
    Scanner ahead = text_;
    if (number_among(kWeekdayNames, ahead.take_letters()) > 0 && !ahead.take_any("., ").empty())
      text_ = ahead;
  }

  std::optional<Part> take_part() {
    const std::size_t before = text_.rest().size();
    const std::optional<int> number = text_.take_number(4);
    if (!number) {
      const int month = number_among(kMonthNames, text_.take_letters());
      return month == 0 ? std::nullopt : std::optional(Part{month});
    }
    const Part part{*number, before - text_.rest().size()};
    for (const char* ordinal : {"st", "nd", "rd", "th"}) text_.take(ordinal);
    return part;
  }

  std::string_view take_separator() { return text_.take_any("-/., "); }
  bool take_lead_in() { return text_.take(" at ") || !text_.take_any("Tt:_, ").empty(); }

  /// False if the parts are no date in any order.
  bool arrange(Part a, Part b, Part c) {
    if (a.digits == 4) {
      clock_ = {.year = a.value, .month = b.value, .day = c.value, .offset = {}};
      return c.digits <= 2;
    }
    if (a.digits == 3 || a.digits + b.digits == 0 || c.digits % 2 == 1) return false;
    const bool is_day_first =
        a.digits > 0 && (b.digits == 0 || order_of(a.value, b.value) == DayOrder::day_first);
    clock_.year = c.digits == 2 ? full_year(c.value) : c.value;
    clock_.month = is_day_first ? b.value : a.value;
    clock_.day = is_day_first ? a.value : b.value;
    if (c.digits == 2 && !hints_.has_short_years) result_ = {{}, Lack::full_year};
    return true;
  }

  DayOrder order_of(int first, int second) {
    const auto [least, greatest] = std::minmax(first, second);
    if (least == greatest || least == 0 || least > 12) return hints_.order;
    if (greatest <= 12) {
      if (hints_.order == DayOrder::unknown) result_.lacks = Lack::order;
      return hints_.order;
    }
    result_.shows = first > 12 ? DayOrder::day_first : DayOrder::month_first;
    if (greatest <= 31 && hints_.order != DayOrder::unknown && hints_.order != result_.shows)
      result_.lacks = Lack::agreed_order;
    return result_.shows;
  }

  bool read_time_of_day() {
    const std::optional<int> hour = text_.take_number(2);
    if (!hour || !text_.take(':') || !take_two_digits(clock_.minute)) return false;
    clock_.hour = *hour;
    return (!text_.take(':') || take_two_digits(clock_.second)) && read_after_seconds();
  }

  bool take_two_digits(int& number) {
    const std::optional<int> digits = text_.take_fixed<2>();
    number = digits.value_or(0);
    return digits.has_value();
  }

  bool read_after_seconds() {
    if (text_.take('.') || text_.take(',')) {
      if (!text_.at_digit()) return false;
      clock_.nanoseconds = take_fraction(text_).value_or(0);
    }
    skip_spaces();
    const bool is_am = text_.take("am") || text_.take("a.m.");
    const bool is_pm = !is_am && (text_.take("pm") || text_.take("p.m."));
    // An impossible hour stays one.
    if (is_am || is_pm) clock_.hour = clock_.hour > 12 ? 99 : clock_.hour % 12 + (is_pm ? 12 : 0);
    read_zone();
    return true;
  }

  void read_zone() {
    skip_spaces();
    if (text_.take("z") || text_.take("utc") || text_.take("gmt")) clock_.offset = 0;
    if (const std::optional<int> offset = take_offset(text_)) {
      clock_.offset = offset;
      skip_name_of_zone();
    }
    skip_spaces();
  }

  /// Go adds " CET m=+0.25" to an offset, and JavaScript " (Central European Time)".
  void skip_name_of_zone() {
    if (text_.take(" (")) {
      text_.take_while([](char c) { return c != ')'; });
      text_.take(')');
    } else if (text_.take(' ')) {
      if (text_.take_letters().empty()) take_offset(text_);
      if (text_.take(" m=")) text_.take_any("+-.0123456789");
    }
  }

  /// Spreadsheets put no-break spaces before AM and PM.
  void skip_spaces() {
    while (text_.take(' ') || text_.take("\u00A0") || text_.take("\u202F")) {
    }
  }

  Scanner text_;
  const DateHints& hints_;
  ClockText clock_;
  SpeltTime result_;
};

}  // namespace

SpeltTime parse_spelt_time(std::string_view text, const DateHints& hints) {
  if (const WrittenTime iso = parse_iso_time(text); iso.time.status != Parsed::Status::invalid)
    return {iso};
  if (Scanner rest(text); rest.take("/Date(") || rest.take("\\/Date("))
    return parse_dotnet_time(rest);
  return SpeltTimeReader(text, hints).read();
}

}  // namespace whilst
