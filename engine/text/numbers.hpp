#pragma once

#include <charconv>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace whilst {

/// Room enough for any number, time or duration that a `write_` function produces.
inline constexpr std::size_t kMaxScalarText = 48;

/// The outcome of reading text as a 64-bit count.
struct Parsed {
  enum class Status : std::uint8_t { exact, rounded, too_large, too_small, invalid };

  Status status = Status::invalid;
  std::int64_t value = 0;

  bool has_value() const { return status == Status::exact || status == Status::rounded; }
};

/// A decimal number, with or without a fraction and an exponent, times `unit`. No floating point
/// is involved. `unit` is at most the nanoseconds of a day.
Parsed parse_scaled(std::string_view text, std::int64_t unit);

/// Any spelling of a whole number, "1.0" and "1e3" included.
inline std::optional<std::int64_t> parse_integer(std::string_view text) {
  std::int64_t value = 0;
  const char* end = text.data() + text.size();
  const auto plain = std::from_chars(text.data(), end, value);
  if (plain.ec == std::errc() && plain.ptr == end) return value;
  const Parsed parsed = parse_scaled(text, 1);
  return parsed.status == Parsed::Status::exact ? std::optional(parsed.value) : std::nullopt;
}

/// Also "NaN" and "Infinity", but not a finite number too large for a double.
std::optional<double> parse_real(std::string_view text);

/// NA, N/A, NULL, None, \N, - or #N/A, in any letter case. Among numbers and times it means null.
bool is_null_word(std::string_view text);

/// true, t, yes, y, on or 1, or their opposites, in any letter case.
std::optional<bool> parse_boolean(std::string_view text);

/// The `write_` functions return the end of what they wrote.
inline char* write_integer(char* out, std::int64_t value) {
  return std::to_chars(out, out + kMaxScalarText, value).ptr;
}

/// The shortest text that reads back as `value`. A whole number keeps its ".0", so that a reader
/// infers the same type.
char* write_real(char* out, double value);

/// `value / unit`, exactly. `unit` is a power of ten.
char* write_scaled(char* out, std::int64_t value, std::int64_t unit);

/// What `write` writes, as a string.
template <class Write, class... Args>
std::string written(Write write, Args... args) {
  std::string text(kMaxScalarText, '\0');
  text.resize(static_cast<std::size_t>(write(text.data(), args...) - text.data()));
  return text;
}

}  // namespace whilst
