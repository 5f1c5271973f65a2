#include "engine/text/times.hpp"

#include <algorithm>
#include <array>
#include <chrono>
#include <cstring>

#include "engine/base/wide_time.hpp"
#include "engine/text/clock_text.hpp"
#include "engine/text/wording.hpp"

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

/// Reads the parts of an ISO 8601 time in order. A mistake anywhere makes the result invalid.
class IsoReader {
 public:
  explicit IsoReader(std::string_view text) : text_(text) {}

  WrittenTime read() {
    clock_.year = number<4>();
    clock_.month = number_after('-');
    clock_.day = number_after('-');
    if (text_.take('T') || text_.take(' ') || text_.take('t')) read_time_of_day();
    return valid_ && text_.at_end() ? clock_.to_time() : WrittenTime();
  }

 private:
  template <std::size_t kDigits = 2>
  int number() {
    const std::optional<int> value = text_.take_fixed<kDigits>();
    valid_ &= value.has_value();
    return value.value_or(0);
  }

  int number_after(char separator) {
    valid_ &= text_.take(separator);
    return number();
  }

  void read_time_of_day() {
    clock_.hour = number();
    clock_.minute = number_after(':');
    if (text_.take(':')) {
      clock_.second = number();
      if (text_.take('.') || text_.take(',')) {
        valid_ &= text_.at_digit();
        clock_.nanoseconds = take_fraction(text_).value_or(0);
      }
    }
    if (text_.at_end()) return;
    text_.take(' ');
    clock_.offset =
        text_.take('Z') || text_.take('z') || text_.take("UTC") ? 0 : take_offset(text_);
    valid_ &= clock_.offset.has_value();
  }

  Scanner text_;
  ClockText clock_;
  bool valid_ = true;
};

template <int kDigits>
char* write_digits(char* out, std::int64_t number, char after) {
  auto value = static_cast<std::uint32_t>(number);
  for (int i = kDigits - 1; i >= 0; --i, value /= 10) out[i] = static_cast<char>('0' + value % 10);
  out[kDigits] = after;
  return out + kDigits + 1;
}

/// All of a time's text before its seconds. Most times are in the same minute as the one before.
struct MinuteText {
  void move_to(std::chrono::sys_seconds time) {
    start = std::chrono::floor<std::chrono::minutes>(time);
    const auto day = std::chrono::floor<std::chrono::days>(time);
    const std::chrono::year_month_day date(day);
    const std::int64_t second = (time - day).count();
    char* out = write_digits<4>(text.data(), static_cast<int>(date.year()), '-');
    out = write_digits<2>(out, static_cast<unsigned>(date.month()), '-');
    out = write_digits<2>(out, static_cast<unsigned>(date.day()), 'T');
    out = write_digits<2>(out, second / 3600, ':');
    write_digits<2>(out, second / 60 % 60, ':');
  }

  std::chrono::sys_seconds start = std::chrono::sys_seconds::max();
  std::array<char, 17> text{};
};

}  // namespace

std::optional<std::int64_t> parse_unit(std::string_view name) {
  // It may well be meant as a month.
  if (name == "M") return std::nullopt;
  for (const Unit& unit : kUnits) {
    if (same_name(name, unit.name)) return unit.nanoseconds;
  }
  return std::nullopt;
}

Parsed time_in_range(WideTime time) {
  if (time > kForever) return {Parsed::Status::too_large};
  if (time < kAlways) return {Parsed::Status::too_small};
  return {Parsed::Status::exact, static_cast<Time>(time)};
}

WrittenTime parse_iso_time(std::string_view text) { return IsoReader(text).read(); }

std::optional<std::int64_t> parse_duration(std::string_view text) {
  const auto numeric = [](char c) { return is_digit(c) || c == '.'; };
  const bool negative = text.starts_with('-');
  if (negative) text.remove_prefix(1);
  if (text.empty()) return std::nullopt;
  std::int64_t total = 0;
  for (Scanner parts(text); !parts.at_end();) {
    const std::string_view number = parts.take_while(numeric);
    const auto unit = parse_unit(trim(parts.take_while([&](char c) { return !numeric(c); })));
    const Parsed part = unit ? parse_scaled(number, *unit) : Parsed{};
    if (!part.has_value() || __builtin_add_overflow(total, part.value, &total)) return std::nullopt;
  }
  return negative ? -total : total;
}

char* write_timestamp(char* out, std::int64_t nanoseconds) {
  if (nanoseconds == kForever)
    return std::ranges::copy(std::string_view("9999-12-31T00:00:00Z"), out).out;
  // In whole seconds first: the earliest day does not fit in nanoseconds.
  const bool borrow = nanoseconds % kSecond < 0;
  const std::int64_t fraction = nanoseconds % kSecond + (borrow ? kSecond : 0);
  const std::chrono::sys_seconds time(std::chrono::seconds(nanoseconds / kSecond - int{borrow}));
  thread_local constinit MinuteText minute;
  if (time < minute.start || time - minute.start >= std::chrono::minutes(1)) minute.move_to(time);
  std::memcpy(out, minute.text.data(), minute.text.size());
  out = write_digits<2>(out + minute.text.size(), (time - minute.start).count(),
                        fraction == 0 ? 'Z' : '.');
  if (fraction == 0) return out;
  if (fraction % 1'000'000 == 0) return write_digits<3>(out, fraction / 1'000'000, 'Z');
  if (fraction % 1000 == 0) return write_digits<6>(out, fraction / 1000, 'Z');
  return write_digits<9>(out, fraction, 'Z');
}

std::optional<Time> date_of(Time time) {
  const WideTime midnight = time == kForever ? time : round_down(time, kOneDay);
  return midnight > kAlways ? std::optional(static_cast<Time>(midnight)) : std::nullopt;
}

char* write_date(char* out, std::int64_t nanoseconds) {
  write_timestamp(out, nanoseconds);
  return out + std::string_view("2026-01-31").size();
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
