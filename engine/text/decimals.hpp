#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <whilst/types.hpp>

namespace whilst {

enum class Rounding : std::uint8_t { refuse, half_away };

/// The number as a value of the DECIMAL `type`, if it fits.
std::optional<Decimal> parse_decimal(std::string_view text, Type type, Rounding rounding);
std::optional<Decimal> fit_decimal(Decimal value, Type type);
/// Text that compares as the number does, whatever its size. Nothing if it is no number.
std::optional<std::string> number_key(std::string_view text);
/// With all its decimals, in at most kMaxScalarText bytes. Returns the end.
char* write_decimal(char* out, Decimal value);
/// For exponents up to Decimal::kMaxDigits.
Decimal::Units power_of_ten(int exponent);

/// A column holds a DECIMAL's units as text, whose bytes compare as the numbers do.
std::array<char, sizeof(Decimal::Units)> decimal_bytes(Decimal::Units units);
Decimal decimal_from_bytes(std::string_view bytes, Type type);

}  // namespace whilst
