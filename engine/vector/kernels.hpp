#pragma once

#include <array>
#include <string_view>
#include <whilst/array.hpp>
#include <whilst/time.hpp>

// Loops over whole columns. Each is compiled for several instruction sets, and runs in the best one
// that the machine has.

namespace whilst::kernels {

using Words = std::span<const std::int64_t>;

struct Extent {
  std::int64_t least = INT64_MAX;
  std::int64_t greatest = INT64_MIN;
};
Extent extent(Words words);

bool any_less(Words words, std::int64_t bound);
/// Whether each of `a` is less than its counterpart in `b`.
bool all_less(Words a, Words b);
/// The same, and whether `a` never descends, in one pass.
bool all_less_and_ascending(Words a, Words b);

/// The rows with words from `least` up to `greatest`. If that is the lesser, the range wraps
/// around.
Buffer<RowIndex> rows_between(Words words, std::int64_t least, std::int64_t greatest);
Buffer<RowIndex> rows_equal_to(std::span<const std::uint32_t> numbers, std::uint32_t wanted);

/// Each plus `length`, which is not negative, or else kForever.
Buffer<Time> later_by(Words times, Time length);

/// `scramble(hash ^ word)` for each. With no hashes, they are zero.
Buffer<std::uint64_t> mix(std::span<const std::uint64_t> hashes, Words words);

inline constexpr std::size_t kTimersInBlock = 16;
/// In each of the `blocks`, unsets the timers before `limit` and writes their positions to `due`,
/// which has room for all. `bounds[block]` becomes the least that is left. Returns how many.
std::size_t take_due(Time* timers, std::span<const RowIndex> blocks, Time limit, Time* bounds,
                     RowIndex* due);
/// The least of each block.
void find_bounds(Words timers, Time* bounds);

inline constexpr std::int64_t kGreatestShort = 99'999'999;
/// For words from 0 to that: the eight decimal digits of each, as bytes from 0 to 9.
Buffer<std::uint64_t> eight_digits(Words words);

/// The positions of the bytes that are one of the four. `kPadding` bytes past the text are read.
inline constexpr std::size_t kPadding = 64;
void find_bytes(std::string_view text, std::array<char, 4> wanted,
                Buffer<std::uint32_t>& positions);
/// A bit for each byte that a JSON string cannot hold as it is, and then a word of zeros. It reads
/// as far as `find_bytes` does.
void mark_json_stops(std::string_view text, Buffer<std::uint64_t>& bits);
std::size_t count_byte(std::string_view text, char wanted);

}  // namespace whilst::kernels
