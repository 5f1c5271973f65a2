#pragma once

#include <array>
#include <compare>
#include <concepts>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace whilst {

/// An exact number of up to 38 digits, of which `scale` follow the point. Arithmetic that would
/// need more throws RunError.
class Decimal {
 public:
  static constexpr int kMaxDigits = 38;
  __extension__ using Units = __int128;

  Decimal() = default;
  template <std::integral T>
  Decimal(T whole) : units_(whole) {}
  /// `units / 10^scale`
  Decimal(Units units, int scale);
  /// With the decimals that it is written with, as in "19.90" or "1.5e3".
  static std::optional<Decimal> parse(std::string_view text);

  Units units() const { return units_; }
  int scale() const { return scale_; }
  /// The least precision that holds it.
  int digits() const;
  /// Halves are rounded away from zero. Nothing if it would have too many digits.
  std::optional<Decimal> with_scale(int scale) const;
  std::string to_string() const;
  double to_double() const;

  Decimal operator-() const { return {-units_, scale_}; }
  friend Decimal operator+(Decimal a, Decimal b);
  friend Decimal operator-(Decimal a, Decimal b) { return a + -b; }
  friend Decimal operator*(Decimal a, Decimal b);
  friend double operator/(Decimal a, Decimal b) { return a.to_double() / b.to_double(); }
  Decimal& operator+=(Decimal other) { return *this = *this + other; }
  Decimal& operator-=(Decimal other) { return *this = *this - other; }
  /// By value, so 1.50 equals 1.5.
  friend std::weak_ordering operator<=>(Decimal a, Decimal b);
  friend bool operator==(Decimal a, Decimal b) { return std::is_eq(a <=> b); }

 private:
  Units units_ = 0;
  int scale_ = 0;
};

struct Uuid {
  std::array<std::uint8_t, 16> bytes{};

  /// Version 4, from the system's source of randomness.
  static Uuid random();
  /// 32 hexadecimal digits in any letter case, with or without hyphens and braces.
  static std::optional<Uuid> parse(std::string_view text);
  std::string to_string() const;

  auto operator<=>(const Uuid&) const = default;
};

/// A JSON value, as text with no spaces and one spelling of each string. Numbers keep their digits.
class Json {
 public:
  Json() = default;
  /// Throws RunError unless the text is JSON.
  explicit Json(std::string_view text);

  const std::string& text() const { return text_; }
  bool operator==(const Json&) const = default;

 private:
  std::string text_ = "null";
};

}  // namespace whilst
