#include "engine/state/key_hash.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <bit>

#include "engine/data/order.hpp"
#include "engine/vector/kernels.hpp"
#include "engine/vector/scramble.hpp"

namespace whilst {
namespace {

std::uint64_t value_hash(const Column& column, std::size_t row) {
  constexpr std::uint64_t kNullHash = 0x9E3779B97F4A7C15;
  if (column.is_null(row)) return kNullHash;
  if (!holds_text(column.type())) return static_cast<std::uint64_t>(key_word(column, row));
  const std::string_view text = column.string(row);
  return XXH3_64bits(text.data(), text.size());
}

Array<std::int64_t> words_to_hash(const Column& column) {
  if (has_plain_words(column)) return column.words();
  Buffer<std::int64_t> words(column.size());
  for (std::size_t row = 0; row < words.size(); ++row)
    words[row] = static_cast<std::int64_t>(value_hash(column, row));
  return words.share();
}

}  // namespace

std::int64_t key_word(const Column& column, std::size_t row) {
  if (column.type() != Type::real) return column.integer(row);
  return std::bit_cast<std::int64_t>(from_comparable(comparable(column.real(row))));
}

Buffer<std::uint64_t> hash_rows(std::span<const Column> key, std::size_t rows) {
  Buffer<std::uint64_t> hashes(key.empty() ? rows : 0, 0);
  for (const Column& column : key) hashes = kernels::mix(hashes, words_to_hash(column));
  return hashes;
}

std::int64_t word_of_hash(std::uint64_t hash) {
  return static_cast<std::int64_t>(scramble(hash, kInverseOfOdd));
}

Buffer<RowIndex> Partition::select(std::span<const std::uint64_t> hashes) const {
  const auto first_hash = [&](std::uint64_t partition) {
    return partition * kKeyGroups / count << (64 - kGroupBits);
  };
  return kernels::rows_between(
      {reinterpret_cast<const std::int64_t*>(hashes.data()), hashes.size()},
      static_cast<std::int64_t>(first_hash(index)),
      static_cast<std::int64_t>(first_hash(index + 1) - 1));
}

}  // namespace whilst
