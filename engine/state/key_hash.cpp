#include "engine/state/key_hash.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <bit>

#include "engine/data/order.hpp"

namespace whilst {
namespace {

constexpr std::uint64_t kOdd = 0xD6E8FEB86659FD93;
constexpr std::uint64_t kInverseOfOdd = 0xCFEE444D8B59A89B;
static_assert(kOdd * kInverseOfOdd == 1);

/// The inverse factor undoes it, so different words never share a hash.
std::uint64_t scramble(std::uint64_t word, std::uint64_t factor = kOdd) {
  word = (word ^ (word >> 32U)) * factor;
  word = (word ^ (word >> 32U)) * factor;
  return word ^ (word >> 32U);
}

std::uint64_t value_hash(const Column& column, std::size_t row) {
  constexpr std::uint64_t kNullHash = 0x9E3779B97F4A7C15;
  if (column.is_null(row)) return kNullHash;
  if (!holds_text(column.type())) return static_cast<std::uint64_t>(key_word(column, row));
  const std::string_view text = column.string(row);
  return XXH3_64bits(text.data(), text.size());
}

}  // namespace

std::int64_t key_word(const Column& column, std::size_t row) {
  if (column.type() != Type::real) return column.integer(row);
  return std::bit_cast<std::int64_t>(from_comparable(comparable(column.real(row))));
}

Buffer<std::uint64_t> hash_rows(std::span<const Column> key, std::size_t rows) {
  Buffer<std::uint64_t> hashes(rows, 0);
  const auto mix_in = [rows, out = hashes.data()](auto word_of) {
    for (std::size_t row = 0; row < rows; ++row) {
      out[row] = scramble(out[row] ^ static_cast<std::uint64_t>(word_of(row)));
    }
  };
  for (const Column& column : key) {
    if (holds_text(column.type()) || column.type() == Type::real || !column.nulls().empty()) {
      mix_in([&](std::size_t row) { return value_hash(column, row); });
    } else {
      mix_in([words = column.words().data()](std::size_t row) { return words[row]; });
    }
  }
  return hashes;
}

std::int64_t word_of_hash(std::uint64_t hash) {
  return static_cast<std::int64_t>(scramble(hash, kInverseOfOdd));
}

Buffer<RowIndex> Partition::select(std::span<const Column> key, std::size_t rows) const {
  const std::uint64_t first = index * kKeyGroups / count;
  const std::uint64_t groups = (index + 1) * kKeyGroups / count - first;
  const Buffer<std::uint64_t> hashes = hash_rows(key, rows);
  return rows_where(rows, [=, of_row = hashes.data()](RowIndex row) {
    return (of_row[row] >> (64 - kGroupBits)) - first < groups;
  });
}

}  // namespace whilst
