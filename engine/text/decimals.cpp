#include "engine/text/decimals.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <boost/endian/conversion.hpp>
#include <cstring>

#include "engine/text/numbers.hpp"
#include "engine/text/wording.hpp"

namespace whilst {

namespace {

using Units = Decimal::Units;
__extension__ using Bits = unsigned __int128;
constexpr Bits kSignBit = Bits{1} << 127U;

bool fits_decimal(Units units) {
  return units < power_of_ten(Decimal::kMaxDigits) && units > -power_of_ten(Decimal::kMaxDigits);
}

[[noreturn]] void refuse(Decimal a, char operation, Decimal b) {
  throw RunError(
      fmt::format("{} {} {} has more than 38 digits", a.to_string(), operation, b.to_string()));
}

/// A number as `digits * 10^exponent`, with no leading zeros.
struct Numeral {
  bool negative = false;
  std::string digits;
  std::int64_t exponent = 0;
};

std::optional<Numeral> read_digits(std::string_view text) {
  constexpr std::int64_t kFarExponent = 1'000'000'000;
  if (parse_scaled(text, 1).status == Parsed::Status::invalid) return std::nullopt;
  Numeral number{.negative = text.starts_with('-'), .digits = {}};
  const std::size_t mark = std::min(text.find_first_of("eE"), text.size());
  if (mark < text.size()) {
    const std::string_view exponent = text.substr(mark + 1);
    number.exponent = std::clamp(
        parse_integer(exponent).value_or(exponent.starts_with('-') ? INT64_MIN : INT64_MAX),
        -kFarExponent, kFarExponent);
  }
  bool in_fraction = false;
  for (const char c : text.substr(0, mark)) {
    in_fraction |= c == '.';
    if (!is_digit(c)) continue;
    if (c != '0' || !number.digits.empty()) number.digits += c;
    if (in_fraction) --number.exponent;
  }
  return number;
}

std::optional<Decimal> to_scale(const Numeral& number, int scale, Rounding rounding) {
  const std::int64_t length = std::ssize(number.digits);
  const std::int64_t kept = length == 0 ? 0 : length + number.exponent + scale;
  if (kept > Decimal::kMaxDigits) return std::nullopt;
  const auto digit = [&](std::int64_t at) {
    return at >= 0 && at < length ? number.digits[static_cast<std::size_t>(at)] - '0' : 0;
  };
  const auto first_lost = static_cast<std::size_t>(std::max<std::int64_t>(kept, 0));
  if (rounding == Rounding::refuse &&
      number.digits.find_first_not_of('0', first_lost) != std::string::npos)
    return std::nullopt;
  Units units = 0;
  for (std::int64_t at = 0; at < kept; ++at) units = units * 10 + digit(at);
  if (digit(kept) >= 5) ++units;
  return fits_decimal(units) ? std::optional(Decimal(number.negative ? -units : units, scale))
                             : std::nullopt;
}

}  // namespace

Units power_of_ten(int exponent) {
  static constexpr auto kPowers = [] {
    std::array<Units, Decimal::kMaxDigits + 1> powers{1};
    for (std::size_t i = 1; i < powers.size(); ++i) powers[i] = 10 * powers[i - 1];
    return powers;
  }();
  return kPowers.at(static_cast<std::size_t>(exponent));
}

Decimal::Decimal(Units units, int scale) : units_(units), scale_(scale) {
  if (scale < 0 || scale > Decimal::kMaxDigits || !fits_decimal(units))
    throw RunError("a DECIMAL has at most 38 digits");
}

std::optional<Decimal> Decimal::parse(std::string_view text) {
  const std::optional<Numeral> number = read_digits(text);
  if (!number) return std::nullopt;
  return to_scale(
      *number,
      static_cast<int>(std::clamp<std::int64_t>(-number->exponent, 0, Decimal::kMaxDigits)),
      Rounding::refuse);
}

int Decimal::digits() const {
  int count = std::max(scale_, 1);
  while (units_ >= power_of_ten(count) || units_ <= -power_of_ten(count)) ++count;
  return count;
}

std::optional<Decimal> Decimal::with_scale(int scale) const {
  if (scale == scale_) return *this;
  if (scale < 0 || scale > Decimal::kMaxDigits) return std::nullopt;
  if (scale < scale_) {
    const Units unit = power_of_ten(scale_ - scale);
    return Decimal((units_ + (units_ < 0 ? -unit : unit) / 2) / unit, scale);
  }
  Units units = 0;
  if (__builtin_mul_overflow(units_, power_of_ten(scale - scale_), &units) || !fits_decimal(units))
    return std::nullopt;
  return Decimal(units, scale);
}

char* write_decimal(char* out, Decimal value) {
  if (value.units() < 0) *out++ = '-';
  const auto size = static_cast<Bits>(value.units() < 0 ? -value.units() : value.units());
  std::array<char, Decimal::kMaxDigits> digits{};
  // Dividing in 128 bits is far slower.
  char* const end =
      size <= UINT64_MAX
          ? std::to_chars(digits.begin(), digits.end(), static_cast<std::uint64_t>(size)).ptr
          : fmt::format_to(digits.begin(), "{}", size);
  char* const point = end - std::min<std::ptrdiff_t>(value.scale(), end - digits.begin());
  out = point == digits.begin() ? std::fill_n(out, 1, '0') : std::copy(digits.begin(), point, out);
  if (value.scale() == 0) return out;
  *out++ = '.';
  return std::copy(point, end, std::fill_n(out, value.scale() - (end - point), '0'));
}

std::string Decimal::to_string() const { return written(write_decimal, *this); }

double Decimal::to_double() const { return parse_real(to_string()).value_or(0); }

Decimal operator+(Decimal a, Decimal b) {
  const int scale = std::max(a.scale_, b.scale_);
  const std::optional<Decimal> left = a.with_scale(scale);
  const std::optional<Decimal> right = b.with_scale(scale);
  Units sum = 0;
  if (!left || !right || __builtin_add_overflow(left->units_, right->units_, &sum) ||
      !fits_decimal(sum))
    refuse(a, '+', b);
  return {sum, scale};
}

Decimal operator*(Decimal a, Decimal b) {
  Units product = 0;
  if (__builtin_mul_overflow(a.units_, b.units_, &product) || !fits_decimal(product) ||
      a.scale_ + b.scale_ > Decimal::kMaxDigits)
    refuse(a, '*', b);
  return {product, a.scale_ + b.scale_};
}

std::weak_ordering operator<=>(Decimal a, Decimal b) {
  const int scale = std::max(a.scale_, b.scale_);
  // One that is too large for the other's scale decides by its sign.
  const std::optional<Decimal> left = a.with_scale(scale);
  const std::optional<Decimal> right = b.with_scale(scale);
  if (!left) return a.units_ <=> 0;
  return right ? left->units_ <=> right->units_ : 0 <=> b.units_;
}

std::optional<Decimal> fit_decimal(Decimal value, Type type) {
  const std::optional<Decimal> scaled = value.with_scale(scale_of(type));
  const Units limit = power_of_ten(precision_of(type));
  return scaled && scaled->units() < limit && scaled->units() > -limit ? scaled : std::nullopt;
}

std::optional<Decimal> parse_decimal(std::string_view text, Type type, Rounding rounding) {
  const std::optional<Numeral> number = read_digits(trim(text));
  const std::optional<Decimal> value =
      number ? to_scale(*number, scale_of(type), rounding) : std::nullopt;
  return value ? fit_decimal(*value, type) : std::nullopt;
}

std::optional<std::string> number_key(std::string_view text) {
  constexpr std::int64_t kBias = 5'000'000'000;
  std::optional<Numeral> number = read_digits(text);
  if (!number) return std::nullopt;
  std::string& digits = number->digits;
  if (digits.empty()) return "0";
  const std::int64_t magnitude = std::ssize(digits) + number->exponent;
  digits.erase(digits.find_last_not_of('0') + 1);
  if (!number->negative) return fmt::format("{}{}", kBias + magnitude, digits);
  for (char& digit : digits) digit = static_cast<char>('9' - digit + '0');
  return fmt::format("-{}{}~", kBias - magnitude, digits);
}

std::array<char, sizeof(Units)> decimal_bytes(Units units) {
  return std::bit_cast<std::array<char, sizeof(Units)>>(
      boost::endian::native_to_big(static_cast<Bits>(units) ^ kSignBit));
}

Decimal decimal_from_bytes(std::string_view bytes, Type type) {
  Bits bits = 0;
  if (bytes.size() != sizeof bits) return {0, scale_of(type)};
  std::memcpy(&bits, bytes.data(), sizeof bits);
  return {static_cast<Units>(boost::endian::big_to_native(bits) ^ kSignBit), scale_of(type)};
}

}  // namespace whilst
