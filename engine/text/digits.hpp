#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <string_view>

namespace whilst {

/// A run of decimal digits. The value is right for up to 19 of them.
struct Digits {
  std::size_t count = 0;
  std::uint64_t value = 0;

  bool fit_an_integer() const { return count > 0 && count <= 19 && value <= INT64_MAX; }
};

namespace digit_bytes {

static_assert(std::endian::native == std::endian::little);
inline constexpr std::uint64_t kEach = 0x0101010101010101;

/// Eight characters, with each digit as a byte from 0 to 9.
inline std::uint64_t load(const char* text) {
  std::uint64_t bytes = 0;
  std::memcpy(&bytes, text, sizeof bytes);
  return bytes ^ '0' * kEach;
}

/// A byte over 9 gets its top bit. A carry only spoils the bytes after such a one.
inline std::uint64_t others(std::uint64_t bytes) {
  return (bytes | (bytes + 0x76 * kEach)) & 0x80 * kEach;
}

inline std::uint64_t value(std::uint64_t bytes) {
  bytes = (bytes * 10 + (bytes >> 8U)) & 0x00FF00FF00FF00FF;
  bytes = (bytes * 100 + (bytes >> 16U)) & 0x0000FFFF0000FFFF;
  return (bytes * 10'000 + (bytes >> 32U)) & 0xFFFFFFFF;
}

}  // namespace digit_bytes

/// Reads the digits at `text` eight at a time, so that no branch depends on the length of a short
/// number. Seven bytes past the first that is no digit must be readable.
inline Digits read_digits(const char* text) {
  static constexpr std::array<std::uint64_t, 9> kPowers = {
      1, 10, 100, 1'000, 10'000, 100'000, 1'000'000, 10'000'000, 100'000'000};
  for (Digits digits;;) {
    const std::uint64_t bytes = digit_bytes::load(text + digits.count);
    const auto count = static_cast<std::size_t>(std::countr_zero(digit_bytes::others(bytes))) / 8;
    if (count == 0) return digits;
    digits = {digits.count + count,
              digits.value * kPowers[count] + digit_bytes::value(bytes << (64 - 8 * count))};
    if (count < 8) return digits;
  }
}

/// Negative unless the text is all digits, and fits. Eight bytes past it must be readable, and the
/// first of those no digit.
[[gnu::always_inline]] inline std::int64_t value_of_digits(std::string_view text) {
  if (text.empty() || text.size() > 8) [[unlikely]] {
    const Digits digits = read_digits(text.data());
    return digits.count == text.size() && digits.fit_an_integer()
               ? static_cast<std::int64_t>(digits.value)
               : -1;
  }
  const std::uint64_t bytes = digit_bytes::load(text.data()) << (64 - 8 * text.size());
  return digit_bytes::others(bytes) == 0 ? static_cast<std::int64_t>(digit_bytes::value(bytes))
                                         : -1;
}

}  // namespace whilst
