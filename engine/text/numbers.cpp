#include "engine/text/numbers.hpp"

#include <fast_float/fast_float.h>
#include <fmt/compile.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "engine/text/wording.hpp"

namespace whilst {
namespace {

__extension__ using Wide = __int128;

constexpr int kWideDigits = 38;
// Times the largest unit, this many digits still fit in a Wide.
constexpr int kMantissaDigits = 24;
constexpr std::int64_t kExponentLimit = 1'000'000'000;
constexpr Wide kLargest = std::numeric_limits<std::int64_t>::max();

/// A number's magnitude as mantissa × 10^exponent.
struct WrittenNumber {
  Wide mantissa = 0;
  std::int64_t exponent = 0;
  bool truncated = false;
};

/// Consumes a sign, and returns whether it was a minus.
bool take_sign(std::string_view& text) {
  const bool negative = text.starts_with('-');
  if (negative || text.starts_with('+')) text.remove_prefix(1);
  return negative;
}

std::optional<WrittenNumber> take_mantissa(std::string_view& text) {
  WrittenNumber number;
  bool any_digit = false;
  bool in_fraction = false;
  for (int digits = 0; !text.empty(); text.remove_prefix(1)) {
    const char c = text.front();
    if (c == '.' && !in_fraction) {
      in_fraction = true;
      continue;
    }
    if (!is_digit(c)) break;
    any_digit = true;
    if (in_fraction) --number.exponent;
    if (digits < kMantissaDigits) {
      number.mantissa = number.mantissa * 10 + (c - '0');
      if (number.mantissa != 0) ++digits;
    } else {
      ++number.exponent;
      number.truncated |= c != '0';
    }
  }
  return any_digit ? std::optional(number) : std::nullopt;
}

std::optional<std::int64_t> parse_exponent(std::string_view text) {
  if (text.empty()) return 0;
  if (text.front() != 'e' && text.front() != 'E') return std::nullopt;
  text.remove_prefix(1);
  const bool negative = take_sign(text);
  if (text.empty() || !std::ranges::all_of(text, is_digit)) return std::nullopt;
  std::int64_t exponent = 0;
  for (const char c : text) exponent = std::min(exponent * 10 + (c - '0'), kExponentLimit);
  return negative ? -exponent : exponent;
}

/// Brings the exponent to zero, rounding halves up. It stops early once the number is too large.
void scale(WrittenNumber& number) {
  if (number.mantissa == 0) return;
  for (; number.exponent > 0 && number.mantissa <= kLargest + 1; --number.exponent) {
    number.mantissa *= 10;
  }
  if (number.exponent < -kWideDigits) number = {.truncated = true};
  Wide divisor = 1;
  for (; number.exponent < 0; ++number.exponent) divisor *= 10;
  number.truncated |= number.mantissa % divisor != 0;
  number.mantissa = (number.mantissa + divisor / 2) / divisor;
}

char* write_text(char* out, std::string_view text) { return std::ranges::copy(text, out).out; }

}  // namespace

Parsed parse_scaled(std::string_view text, std::int64_t unit) {
  const bool negative = take_sign(text);
  std::optional<WrittenNumber> number = take_mantissa(text);
  const std::optional<std::int64_t> exponent = parse_exponent(text);
  if (!number || !exponent) return {};
  number->mantissa *= unit;
  number->exponent += *exponent;
  scale(*number);
  const Wide value = negative ? -number->mantissa : number->mantissa;
  if (value > kLargest) return {Parsed::Status::too_large};
  if (value < -kLargest - 1) return {Parsed::Status::too_small};
  return {number->truncated ? Parsed::Status::rounded : Parsed::Status::exact,
          static_cast<std::int64_t>(value)};
}

std::optional<double> parse_real(std::string_view text) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  double value = 0;
  const char* end = text.data() + text.size();
  const auto result = fast_float::from_chars(text.data(), end, value);
  if (result.ec != std::errc() || result.ptr != end) return std::nullopt;
  if (std::isinf(value) && is_digit(text.back())) return std::nullopt;
  return value;
}

bool is_null_word(std::string_view text) {
  constexpr std::array kWords = {"NA", "N/A", "NULL", "None", "\\N", "-", "#N/A"};
  return std::ranges::any_of(kWords, [&](const char* word) { return same_name(trim(text), word); });
}

std::optional<bool> parse_boolean(std::string_view text) {
  for (const std::string_view word : {"true", "t", "yes", "y", "on", "1"}) {
    if (same_name(text, word)) return true;
  }
  for (const std::string_view word : {"false", "f", "no", "n", "off", "0"}) {
    if (same_name(text, word)) return false;
  }
  return std::nullopt;
}

char* write_real(char* out, double value) {
  if (std::isnan(value)) return write_text(out, "NaN");
  if (std::isinf(value)) return write_text(out, value < 0 ? "-Infinity" : "Infinity");
  // Most values have few decimals. Up to 15 digits, only one decimal number reads as each DOUBLE.
  constexpr std::int64_t kUnit = 10'000;
  if (const double size = std::abs(value); size >= 1e-4 && size < 1e11) {
    // NOLINTNEXTLINE(bugprone-incorrect-roundings): the next line checks it.
    const auto units = static_cast<std::int64_t>(size * kUnit + 0.5);
    if (static_cast<double>(units) / kUnit == size) {
      if (value < 0) *out++ = '-';
      out = write_integer(out, units / kUnit);
      char* end = out + 1;
      *out = '.';
      for (std::int64_t rest = units % kUnit; end == out + 1 || rest != 0; rest = rest * 10 % kUnit)
        *end++ = static_cast<char>('0' + rest / (kUnit / 10));
      return end;
    }
  }
  char* end = fmt::format_to(out, FMT_COMPILE("{}"), value);
  const bool whole = std::none_of(out, end, [](char c) { return c == '.' || c == 'e'; });
  return whole ? write_text(end, ".0") : end;
}

char* write_scaled(char* out, std::int64_t value, std::int64_t unit) {
  if (value < 0 && value > -unit) *out++ = '-';
  out = write_integer(out, value / unit);
  std::int64_t rest = std::abs(value % unit);
  if (rest != 0) *out++ = '.';
  for (std::int64_t place = unit / 10; rest != 0; place /= 10) {
    *out++ = static_cast<char>('0' + rest / place);
    rest %= place;
  }
  return out;
}

}  // namespace whilst
