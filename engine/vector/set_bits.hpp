#pragma once

#include <array>
#include <cstdint>

namespace whilst {

/// For each byte, the positions of its set bits, and then zeros. With it a vector is compacted by
/// one lookup. Highway's own Compress is many times slower: under GCC it copies its table on each
/// call, and the instruction behind CompressStore takes some processors a hundred cycles.
alignas(64) inline constexpr auto kSetBits = [] {
  std::array<std::array<std::uint32_t, 8>, 256> table{};
  for (unsigned byte = 0; byte < table.size(); ++byte) {
    for (unsigned bit = 0, count = 0; bit < 8; ++bit) {
      if ((byte >> bit & 1U) != 0) table.at(byte).at(count++) = bit;
    }
  }
  return table;
}();

}  // namespace whilst
