#include "engine/state/key_table.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <bit>

#include "engine/data/order.hpp"

namespace whilst {
namespace {

constexpr std::size_t kPrefetchDistance = 12;

/// Every step can be undone, so different words never share a hash.
std::uint64_t scramble(std::uint64_t word) {
  constexpr std::uint64_t kOdd = 0xD6E8FEB86659FD93;
  word = (word ^ (word >> 32U)) * kOdd;
  word = (word ^ (word >> 32U)) * kOdd;
  return word ^ (word >> 32U);
}

/// Equal for equal values of any type but STRING.
std::int64_t key_word(const Column& column, std::size_t row) {
  return column.type() == Type::real ? comparable(column.real(row)) : column.integer(row);
}

Buffer<std::uint64_t> hash_rows(std::span<const Column> key, std::size_t rows) {
  Buffer<std::uint64_t> hashes(rows, 0);
  const auto mix_in = [rows, out = hashes.data()](auto word_of) {
    for (std::size_t row = 0; row < rows; ++row) {
      out[row] = scramble(out[row] ^ static_cast<std::uint64_t>(word_of(row)));
    }
  };
  for (const Column& column : key) {
    if (column.type() == Type::string) {
      mix_in([&](std::size_t row) {
        const std::string_view text = column.string(row);
        return XXH3_64bits(text.data(), text.size());
      });
    } else if (column.type() == Type::real) {
      mix_in([&](std::size_t row) { return key_word(column, row); });
    } else {
      mix_in([words = column.words().data()](std::size_t row) { return words[row]; });
    }
  }
  return hashes;
}

/// A small table is kept sparser: there a collision costs more than the memory does.
std::size_t slots_for(std::size_t groups) {
  constexpr std::size_t kFewGroups = 4096;
  return groups * (groups <= kFewGroups ? 4 : 2) + 4;
}

}  // namespace

void KeyTable::assign(std::span<const Column> key, std::size_t rows, Buffer<Group>& groups) {
  const bool compare_keys = key.size() > 1 || (key.size() == 1 && key[0].type() == Type::string);
  if (slots_.empty()) rebuild_slots();
  while (compare_keys && keys_.size() < key.size()) keys_.emplace_back(key[keys_.size()].type());

  Group* out = groups.extend(rows);
  std::fill_n(out, rows, 0);
  for (const Column& column : key) {
    for (std::size_t row = 0; row < column.nulls().size(); ++row) {
      if (column.nulls()[row] != 0) out[row] = kNoGroup;
    }
  }

  const Buffer<std::uint64_t> hashes = hash_rows(key, rows);
  for (std::size_t row = 0; row < rows; ++row) {
    const std::uint64_t ahead = hashes[std::min(row + kPrefetchDistance, rows - 1)];
    __builtin_prefetch(&slots_[ahead & (slots_.size() - 1)]);
    if (out[row] == kNoGroup) continue;
    out[row] = compare_keys ? find_or_add<true>(hashes[row], key, row)
                            : find_or_add<false>(hashes[row], key, row);
  }
}

template <bool kCompareKeys>
Group KeyTable::find_or_add(std::uint64_t hash, std::span<const Column> key, std::size_t row) {
  const std::size_t mask = slots_.size() - 1;
  for (std::size_t at = hash & mask;; at = (at + 1) & mask) {
    const Slot slot = slots_[at];
    if (slot.group == kNoGroup) return add(hash, key, row);
    if (slot.hash == hash && (!kCompareKeys || has_key(slot.group, key, row))) return slot.group;
  }
}

bool KeyTable::has_key(Group group, std::span<const Column> key, std::size_t row) const {
  for (std::size_t i = 0; i < keys_.size(); ++i) {
    const bool equal = key[i].type() == Type::string
                           ? keys_[i].string(group) == key[i].string(row)
                           : keys_[i].integer(group) == key_word(key[i], row);
    if (!equal) return false;
  }
  return true;
}

Group KeyTable::add(std::uint64_t hash, std::span<const Column> key, std::size_t row) {
  const auto group = static_cast<Group>(size());
  hashes_.push_back(hash);
  for (std::size_t i = 0; i < keys_.size(); ++i) {
    if (key[i].type() == Type::string) {
      keys_[i].add_string(key[i].string(row));
    } else {
      keys_[i].add_integer(key_word(key[i], row));
    }
  }
  if (slots_for(size()) > slots_.size()) {
    rebuild_slots();
  } else {
    place(group);
  }
  return group;
}

void KeyTable::place(Group group) {
  const std::size_t mask = slots_.size() - 1;
  std::size_t at = hashes_[group] & mask;
  while (slots_[at].group != kNoGroup) at = (at + 1) & mask;
  slots_[at] = {hashes_[group], group};
}

void KeyTable::rebuild_slots() {
  slots_ = Buffer<Slot>(std::bit_ceil(slots_for(size())), {0, kNoGroup});
  for (Group group = 0; group < size(); ++group) {
    const std::uint64_t ahead = hashes_[std::min(group + kPrefetchDistance, size() - 1)];
    __builtin_prefetch(&slots_[ahead & (slots_.size() - 1)]);
    place(group);
  }
}

void KeyTable::retain(Rows groups) {
  if (groups.size() == size()) return;
  hashes_.retain(groups);
  for (ColumnBuilder& column : keys_) column.retain(groups);
  rebuild_slots();
}

std::size_t KeyTable::bytes_of_keys() const {
  std::size_t total = 0;
  for (const ColumnBuilder& column : keys_) total += column.bytes();
  return total;
}

}  // namespace whilst
