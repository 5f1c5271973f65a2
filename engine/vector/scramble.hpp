#pragma once

#include <cstdint>

namespace whilst {

inline constexpr std::uint64_t kOdd = 0xD6E8FEB86659FD93;
inline constexpr std::uint64_t kInverseOfOdd = 0xCFEE444D8B59A89B;
static_assert(kOdd * kInverseOfOdd == 1);

/// The inverse factor undoes it, so different words never share a hash.
inline std::uint64_t scramble(std::uint64_t word, std::uint64_t factor = kOdd) {
  word = (word ^ (word >> 32U)) * factor;
  word = (word ^ (word >> 32U)) * factor;
  return word ^ (word >> 32U);
}

}  // namespace whilst
