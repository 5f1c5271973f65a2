#include "engine/text/times.hpp"

#include <algorithm>
#include <array>
#include <chrono>

#include "engine/text/wording.hpp"
#include "engine/time/wide_time.hpp"

namespace whilst {
namespace {

struct Unit {
  std::string_view name;
  std::int64_t nanoseconds;
};

constexpr std::int64_t kSecondsInDay = 86'400;
constexpr std::array<Unit, 7> kUnits = {{{"d", kSecondsInDay* kSecond},
                                         {"h", 3600 * kSecond},
                                         {"m", 60 * kSecond},
                                         {"s", kSecond},
                                         {"ms", 1'000'000},
                                         {"us", 1000},
                                         {"ns", 1}}};

/// Reads the parts of an ISO 8601 time in order. A mistake anywhere shows in `finished`.
class IsoReader {
 public:
  explicit IsoReader(std::string_view text) : rest_(text) {}

  bool finished() const { return valid_ && rest_.empty(); }
  bool has_offset() const { return has_offset_; }

  std::int64_t days() {
    const std::chrono::year year(number(4, 9999));
    valid_ &= take('-');
    const std::chrono::month month(static_cast<unsigned>(number(2, 12)));
    valid_ &= take('-');
    const std::chrono::day day(static_cast<unsigned>(number(2, 31)));
    const std::chrono::year_month_day date(year, month, day);
    valid_ &= date.ok();
    return valid_ ? std::chrono::sys_days(date).time_since_epoch().count() : 0;
  }

  /// The time of day in UTC, which an offset may put outside the day.
  std::int64_t nanoseconds() {
    if (!take('T') && !take(' ') && !take('t')) return 0;
    const std::int64_t hour = number(2, 24);
    valid_ &= take(':');
    std::int64_t within_hour = 60 * kSecond * number(2, 59);
    if (take(':')) {
      within_hour += kSecond * number(2, 60);
      within_hour += fraction();
    }
    valid_ &= hour < 24 || within_hour == 0;
    return (hour * 3600 - offset_seconds()) * kSecond + within_hour;
  }

 private:
  bool take(char c) {
    if (!rest_.starts_with(c)) return false;
    rest_.remove_prefix(1);
    return true;
  }

  bool at_digit() const { return !rest_.empty() && is_digit(rest_.front()); }

  int number(int digits, int largest) {
    int value = 0;
    for (; digits > 0 && at_digit(); --digits, rest_.remove_prefix(1)) {
      value = value * 10 + (rest_.front() - '0');
    }
    valid_ &= digits == 0 && value <= largest;
    return value;
  }

  std::int64_t fraction() {
    if (!take('.') && !take(',')) return 0;
    valid_ &= at_digit();
    std::int64_t value = 0;
    for (std::int64_t place = kSecond / 10; at_digit(); place /= 10) value += place * number(1, 9);
    return value;
  }

  int offset_seconds() {
    if (rest_.empty()) return 0;
    has_offset_ = true;
    take(' ');
    if (rest_ == "Z" || rest_ == "z" || rest_ == "UTC") {
      rest_ = {};
      return 0;
    }
    const bool behind = take('-');
    valid_ &= behind || take('+');
    int minutes = 60 * number(2, 23);
    if (take(':') || at_digit()) minutes += number(2, 59);
    return (behind ? -60 : 60) * minutes;
  }

  std::string_view rest_;
  bool valid_ = true;
  bool has_offset_ = false;
};

char* write_digits(char* out, std::int64_t value, int digits, char after) {
  for (int i = digits - 1; i >= 0; --i, value /= 10) out[i] = static_cast<char>('0' + value % 10);
  out[digits] = after;
  return out + digits + 1;
}

/// Removes and returns the longest prefix whose characters all pass `test`.
template <class Test>
std::string_view take_while(std::string_view& text, Test test) {
  const std::string_view taken(text.begin(), std::ranges::find_if_not(text, test));
  text.remove_prefix(taken.size());
  return taken;
}

}  // namespace

std::optional<std::int64_t> parse_unit(std::string_view name) {
  // It may well be meant as a month.
  if (name == "M") return std::nullopt;
  for (const Unit& unit : kUnits) {
    if (same_name(name, unit.name)) return unit.nanoseconds;
  }
  return std::nullopt;
}

Parsed parse_timestamp(std::string_view text) {
  bool has_offset = false;
  return parse_timestamp(text, has_offset);
}

Parsed parse_timestamp(std::string_view text, bool& has_offset) {
  IsoReader reader(text);
  const std::int64_t days = reader.days();
  const std::int64_t nanoseconds = reader.nanoseconds();
  if (!reader.finished()) return {};
  has_offset = reader.has_offset();
  const WideTime total = WideTime{days} * kSecondsInDay * kSecond + nanoseconds;
  if (total > kForever) return {Parsed::Status::too_large};
  if (total < kAlways) return {Parsed::Status::too_small};
  return {Parsed::Status::exact, static_cast<std::int64_t>(total)};
}

std::optional<std::int64_t> parse_duration(std::string_view text) {
  const auto numeric = [](char c) { return is_digit(c) || c == '.'; };
  const bool negative = text.starts_with('-');
  if (negative) text.remove_prefix(1);
  if (text.empty()) return std::nullopt;
  std::int64_t total = 0;
  while (!text.empty()) {
    const std::string_view number = take_while(text, numeric);
    const auto unit = parse_unit(trim(take_while(text, [&](char c) { return !numeric(c); })));
    const Parsed part = unit ? parse_scaled(number, *unit) : Parsed{};
    if (!part.has_value() || __builtin_add_overflow(total, part.value, &total)) return std::nullopt;
  }
  return negative ? -total : total;
}

char* write_timestamp(char* out, std::int64_t nanoseconds) {
  // In whole seconds first: the earliest day does not fit in nanoseconds.
  const bool borrow = nanoseconds % kSecond < 0;
  const std::int64_t fraction = nanoseconds % kSecond + (borrow ? kSecond : 0);
  const std::chrono::sys_seconds time(std::chrono::seconds(nanoseconds / kSecond - int{borrow}));
  const auto day = std::chrono::floor<std::chrono::days>(time);
  const std::chrono::year_month_day date(day);
  const std::int64_t second = (time - day).count();
  out = write_digits(out, static_cast<int>(date.year()), 4, '-');
  out = write_digits(out, static_cast<unsigned>(date.month()), 2, '-');
  out = write_digits(out, static_cast<unsigned>(date.day()), 2, 'T');
  out = write_digits(out, second / 3600, 2, ':');
  out = write_digits(out, second / 60 % 60, 2, ':');
  out = write_digits(out, second % 60, 2, fraction == 0 ? 'Z' : '.');
  if (fraction == 0) return out;
  if (fraction % 1'000'000 == 0) return write_digits(out, fraction / 1'000'000, 3, 'Z');
  if (fraction % 1000 == 0) return write_digits(out, fraction / 1000, 6, 'Z');
  return write_digits(out, fraction, 9, 'Z');
}

std::string format_duration(std::int64_t nanoseconds) {
  if (nanoseconds == 0) return "0s";
  const Unit& unit = *std::ranges::find_if(
      kUnits, [&](const Unit& candidate) { return nanoseconds % candidate.nanoseconds == 0; });
  return std::to_string(nanoseconds / unit.nanoseconds).append(unit.name);
}

std::string describe_time(Time time, TimeKind kind) {
  if (time == kAlways) return "always";
  if (time == kForever) return "forever";
  return kind == TimeKind::calendar ? written(write_timestamp, time) : std::to_string(time);
}

std::string describe_length(std::int64_t ticks, TimeKind kind) {
  return kind == TimeKind::calendar ? format_duration(ticks) : std::to_string(ticks);
}

}  // namespace whilst
