#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <cstring>

namespace whilst {

/// A run of decimal digits. The value is right for up to 19 of them.
struct Digits {
  std::size_t count = 0;
  std::uint64_t value = 0;

  bool fit_an_integer() const { return count > 0 && count <= 19 && value <= INT64_MAX; }
};

/// Reads the digits at `text` eight at a time, so that no branch depends on the length of a short
/// number. Seven bytes past the first that is no digit must be readable.
inline Digits read_digits(const char* text) {
  static_assert(std::endian::native == std::endian::little);
  constexpr std::uint64_t kEach = 0x0101010101010101;
  static constexpr std::array<std::uint64_t, 9> kPowers = {
      1, 10, 100, 1'000, 10'000, 100'000, 1'000'000, 10'000'000, 100'000'000};
  for (Digits digits;;) {
    std::uint64_t bytes = 0;
    std::memcpy(&bytes, text + digits.count, sizeof bytes);
    bytes ^= '0' * kEach;
    // A byte over 9 gets its top bit. A carry only spoils the bytes after such a one.
    const std::uint64_t others = (bytes | (bytes + 0x76 * kEach)) & 0x80 * kEach;
    const auto count = static_cast<std::size_t>(std::countr_zero(others)) / 8;
    if (count == 0) return digits;
    bytes <<= 64 - 8 * count;
    bytes = (bytes * 10 + (bytes >> 8U)) & 0x00FF00FF00FF00FF;
    bytes = (bytes * 100 + (bytes >> 16U)) & 0x0000FFFF0000FFFF;
    bytes = (bytes * 10'000 + (bytes >> 32U)) & 0xFFFFFFFF;
    digits = {digits.count + count, digits.value * kPowers[count] + bytes};
    if (count < 8) return digits;
  }
}

/// The eight digits of a number below 100,000,000, with leading zeros, each as a byte from 0 to 9.
/// It divides all the halves of the number at once, and then all the quarters.
inline std::uint64_t eight_digits(std::uint64_t number) {
  const std::uint64_t halves = number / 10'000 | number % 10'000 << 32U;
  const std::uint64_t hundreds = (halves * 10'486 >> 20U) & 0x0000007F0000007F;
  const std::uint64_t quarters = hundreds | (halves - hundreds * 100) << 16U;
  const std::uint64_t tens = (quarters * 103 >> 10U) & 0x000F000F000F000F;
  return tens | (quarters - tens * 10) << 8U;
}

/// Writes a number below 100,000,000, with no branch on its length. It may touch eight bytes.
inline char* write_short_number(char* out, std::uint64_t number) {
  constexpr std::uint64_t kLastDigit = std::uint64_t{1} << 56U;
  const std::uint64_t digits = eight_digits(number);
  const auto zeros = static_cast<unsigned>(std::countr_zero(digits | kLastDigit)) / 8;
  const std::uint64_t text = (digits | 0x3030303030303030) >> 8 * zeros;
  std::memcpy(out, &text, sizeof text);
  return out + 8 - zeros;
}

}  // namespace whilst
