#pragma once

#include "engine/data/batch.hpp"

namespace whilst {

/// Equal for equal values of any type that does not hold text.
std::int64_t key_word(const Column& column, std::size_t row);

/// Equal for equal keys. Keys of one column that is not null and holds no text never share one.
Buffer<std::uint64_t> hash_rows(std::span<const Column> key, std::size_t rows);
/// The `key_word` of such a key.
std::int64_t word_of_hash(std::uint64_t hash);

/// One of some equal shares of all the keys. Keys fall into groups by the top bits of their hashes,
/// and a partition is a range of groups.
struct Partition {
  static constexpr unsigned kGroupBits = 7;
  static constexpr std::size_t kKeyGroups = std::size_t{1} << kGroupBits;

  std::size_t index = 0;
  /// At most kKeyGroups.
  std::size_t count = 1;

  /// The rows whose keys are in it, given the result of `hash_rows`.
  Buffer<RowIndex> select(std::span<const std::uint64_t> hashes) const;
};

}  // namespace whilst
