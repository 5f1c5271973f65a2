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

}  // namespace whilst
