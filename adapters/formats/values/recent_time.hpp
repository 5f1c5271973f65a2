#pragma once

#include <array>
#include <cstring>
#include <optional>
#include <string_view>

#include "engine/text/times.hpp"
#include "engine/text/wording.hpp"

namespace whilst {

/// Reads a time by how its text differs from an earlier one's: not at all, or in the seconds of ISO
/// 8601. That is so of nearly every time in a log. The texts must outlive it.
class RecentTime {
 public:
  /// Unless it `may_be_iso`, only equal texts are read.
  void remember(std::string_view text, Time time, bool may_be_iso) {
    text_ = text;
    time_ = time;
    digits_ = 0;
    const bool is_far = time < kAlways + 120 * kSecond || time > kForever - 120 * kSecond;
    has_seconds_ = may_be_iso && !is_far && text.size() >= kFraction - 1 && text[4] == '-' &&
                   text[kSeconds - 1] == ':' && parse_iso_time(text).time.has_value();
    if (!has_seconds_) return;
    if (text.size() > kFraction && text[kFraction - 1] == '.') {
      while (kFraction + digits_ < text.size() && is_digit(text[kFraction + digits_])) ++digits_;
    }
    const Time seconds = digits_ < kUnits.size() ? seconds_in(text.data()) : -1;
    has_seconds_ = seconds >= 0;
    minute_ = time - seconds;
  }

  std::optional<Time> read(std::string_view text) const {
    if (text.size() != text_.size() || text.empty()) return std::nullopt;
    if (!has_seconds_) return text == text_ ? std::optional(time_) : std::nullopt;
    bool is_alike = std::memcmp(text.data(), text_.data(), kSeconds) == 0 &&
                    (digits_ == 0 || text[kFraction - 1] == '.');
    for (std::size_t at = digits_ == 0 ? kFraction - 1 : kFraction + digits_; at < text.size();
         ++at)
      is_alike &= text[at] == text_[at];
    const Time seconds = seconds_in(text.data());
    return is_alike && seconds >= 0 ? std::optional(minute_ + seconds) : std::nullopt;
  }

 private:
  static constexpr std::size_t kSeconds = 17;
  static constexpr std::size_t kFraction = 20;
  /// Of the last digit, by how many the fraction has.
  static constexpr std::array<Time, 10> kUnits = {
      kSecond, 100'000'000, 10'000'000, 1'000'000, 100'000, 10'000, 1000, 100, 10, 1};

  /// Negative unless they are digits, and come to less than a minute.
  Time seconds_in(const char* text) const {
    bool are_digits =
        is_digit(text[kSeconds]) && text[kSeconds] < '6' && is_digit(text[kSeconds + 1]);
    Time count = (text[kSeconds] - '0') * 10 + text[kSeconds + 1] - '0';
    for (const char digit : std::string_view(text + kFraction, digits_)) {
      are_digits &= is_digit(digit);
      count = count * 10 + (digit - '0');
    }
    return are_digits ? count * kUnits[digits_] : -1;
  }

  std::string_view text_;
  Time time_ = 0;
  bool has_seconds_ = false;
  std::size_t digits_ = 0;
  Time minute_ = 0;
};

}  // namespace whilst
