#include "engine/state/key_table.hpp"

#include <bit>

#include "engine/data/lookahead.hpp"
#include "engine/data/order.hpp"
#include "engine/state/key_hash.hpp"
#include "engine/state/row_log.hpp"
#include "engine/vector/kernels.hpp"
#include "engine/vector/scramble.hpp"

namespace whilst {
namespace {

constexpr std::size_t kPrefetchDistance = 12;

/// A small table is kept sparser: there a collision costs more than the memory does.
std::size_t slots_for(std::size_t groups) {
  constexpr std::size_t kFewGroups = 4096;
  return groups * (groups <= kFewGroups ? 4 : 2) + 4;
}

/// Takes back each guess that the key's column does not bear out.
void unguess_others(const Column& known, const Column& column, std::span<Group> groups) {
  const auto keep_if = [&](auto is_same) {
    for (std::size_t row = 0; row < groups.size(); ++row) {
      if (groups[row] != kNoGroup && !is_same(groups[row], row)) groups[row] = kNoGroup;
    }
  };
  if (has_plain_words(known) && has_plain_words(column)) {
    keep_if(
        [&](Group group, std::size_t row) { return known.integer(group) == column.integer(row); });
  } else if (holds_text(column.type()) && known.nulls().empty() && column.nulls().empty()) {
    keep_if(
        [&](Group group, std::size_t row) { return known.string(group) == column.string(row); });
  } else {
    keep_if([&](Group group, std::size_t row) {
      return compare_values(known, group, column, row) == 0;
    });
  }
}

}  // namespace

void KeyTable::assign(std::span<const Column> key, std::size_t rows, Buffer<Group>& groups) {
  const bool compare_keys = key.size() > 1 || (key.size() == 1 && holds_text(key[0].type()));
  if (slots_.empty()) rebuild_slots();
  while ((compare_keys || keep_keys_) && keys_.size() < key.size()) {
    keys_.emplace_back(key[keys_.size()].type());
  }
  if (keys_.size() < key.size()) hashed_type_ = key[0].type();
  has_integer_key_ = key.size() == 1 && key[0].type() == Type::integer;

  const std::span out(groups.extend(rows), rows);
  if (by_word_.empty() || !key[0].nulls().empty() || !look_up_words(key, out))
    look_up_hashes(key, compare_keys, out);
}

void KeyTable::look_up_hashes(std::span<const Column> key, bool compare_keys,
                              std::span<Group> out) {
  const Buffer<std::uint64_t> hashes = hash_rows(key, out.size());
  guess(hashes, out);
  if (compare_keys) {
    for (std::size_t i = 0; i < key.size(); ++i) unguess_others(keys_[i].share(), key[i], out);
  } else if (!key.empty()) {
    for (std::size_t row = 0; row < key[0].nulls().size(); ++row) {
      if (key[0].is_null(row)) out[row] = kNoGroup;
    }
  }
  for (const RowIndex row : kernels::rows_equal_to(out, kNoGroup)) {
    if (compare_keys) {
      out[row] = find_or_add<true>(hashes[row], key, row);
    } else {
      out[row] = !key.empty() && key[0].is_null(row) ? null_group(key, row)
                                                     : find_or_add<false>(hashes[row], key, row);
    }
  }
}

/// It needs no hash for a key that it has listed. False if too many are not.
bool KeyTable::look_up_words(std::span<const Column> key, std::span<Group> groups) {
  const std::int64_t* words = key[0].words().data();
  const auto place_of = [least = least_word_, last = by_word_.size() - 1](std::int64_t word) {
    return std::min(static_cast<std::uint64_t>(word) - least, last);
  };
  const auto fetch = lookahead(by_word_, key[0].words(), place_of);
  const Group* listed = by_word_.data();
#pragma GCC unroll 4
  for (std::size_t row = 0; row < groups.size(); ++row) {
    fetch(row);
    groups[row] = listed[place_of(words[row])];
  }
  const Buffer<RowIndex> unknown = kernels::rows_equal_to(groups, kNoGroup);
  if (unknown.size() > groups.size() / 8) return false;
  for (const RowIndex row : unknown)
    groups[row] = find_or_add<false>(scramble(static_cast<std::uint64_t>(words[row])), key, row);
  return true;
}

/// With room on both sides for later keys. It takes no more memory than the slots do.
void KeyTable::make_room_by_word() {
  by_word_ = {};
  if (!has_integer_key_) return;
  kernels::Extent words;
  for (Group group = 0; group < size(); ++group) {
    const std::int64_t word = word_of_hash(hashes_[group]);
    if (group != null_group_) words = {std::min(words.least, word), std::max(words.greatest, word)};
  }
  const auto least = static_cast<std::uint64_t>(words.least);
  const std::uint64_t width = static_cast<std::uint64_t>(words.greatest) - least;
  if (words.least > words.greatest || width > 2 * slots_.size()) return;
  least_word_ = least - width / 4;
  by_word_ = Buffer<Group>(2 * width + 2, kNoGroup);
}

/// Looks in the first two slots that each hash may be in. With no branch to wait for, many of these
/// reads are under way at once. A hash that is in neither gets kNoGroup.
void KeyTable::guess(std::span<const std::uint64_t> hashes, std::span<Group> groups) const {
  const auto group_at = [slots = slots_.data(), mask = slots_.size() - 1](std::uint64_t hash,
                                                                          std::size_t step) {
    const Slot& slot = slots[(hash + step) & mask];
    return slot.group | choose(slot.hash != hash, kNoGroup, Group{0});
  };
  const auto fetch = lookahead(
      slots_, hashes, [mask = slots_.size() - 1](std::uint64_t hash) { return hash & mask; });
#pragma GCC unroll 4
  for (std::size_t row = 0; row < hashes.size(); ++row) {
    fetch(row);
    groups[row] = group_at(hashes[row], 0);
  }
  for (const RowIndex row : kernels::rows_equal_to(groups, kNoGroup))
    groups[row] = group_at(hashes[row], 1);
}

Group KeyTable::null_group(std::span<const Column> key, std::size_t row) {
  if (null_group_ == kNoGroup) {
    null_group_ = static_cast<Group>(size());
    add(0, key, row);
  }
  return null_group_;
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
    if (key[i].is_null(row) != keys_[i].is_null(group)) return false;
    if (key[i].is_null(row)) continue;
    const bool equal = holds_text(key[i].type()) ? keys_[i].string(group) == key[i].string(row)
                                                 : keys_[i].integer(group) == key_word(key[i], row);
    if (!equal) return false;
  }
  return true;
}

Group KeyTable::add(std::uint64_t hash, std::span<const Column> key, std::size_t row) {
  const auto group = static_cast<Group>(size());
  hashes_.push_back(hash);
  for (std::size_t i = 0; i < keys_.size(); ++i) {
    if (key[i].is_null(row)) {
      keys_[i].add_null();
    } else if (holds_text(key[i].type())) {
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
  if (group == null_group_) return;
  const std::size_t mask = slots_.size() - 1;
  std::size_t at = hashes_[group] & mask;
  while (slots_[at].group != kNoGroup) at = (at + 1) & mask;
  slots_[at] = {hashes_[group], group};
  if (by_word_.empty()) return;
  const std::uint64_t place =
      static_cast<std::uint64_t>(word_of_hash(hashes_[group])) - least_word_;
  if (place < by_word_.size() - 1) by_word_[place] = group;
}

void KeyTable::rebuild_slots() {
  slots_ = Buffer<Slot>(std::bit_ceil(slots_for(size())), {0, kNoGroup});
  make_room_by_word();
  for (Group group = 0; group < size(); ++group) {
    const std::uint64_t ahead = hashes_[std::min(group + kPrefetchDistance, size() - 1)];
    __builtin_prefetch(&slots_[ahead & (slots_.size() - 1)]);
    place(group);
  }
}

void KeyTable::retain(Rows groups) {
  if (groups.size() == size()) return;
  const auto null_at = std::ranges::lower_bound(groups, null_group_);
  const bool null_stays = null_at != groups.end() && *null_at == null_group_;
  null_group_ = null_stays ? static_cast<Group>(null_at - groups.begin()) : kNoGroup;
  hashes_.retain(groups);
  for (ColumnBuilder& column : keys_) column.retain(groups);
  rebuild_slots();
}

std::vector<Column> KeyTable::keys(Rows groups) const {
  std::vector<Column> columns;
  for (const ColumnBuilder& column : keys_) columns.push_back(column.share().gather(groups));
  return columns;
}

Column KeyTable::keys_from_hashes(Rows groups) const {
  ColumnBuilder keys(*hashed_type_);
  keys.reserve(groups.size());
  for (const Group group : groups) {
    if (group == null_group_ || group == kNoGroup) {
      keys.add_null();
    } else {
      keys.add_integer(word_of_hash(hashes_[group]));
    }
  }
  return keys.share();
}

SavedTable KeyTable::save(Rows groups) const {
  std::vector<Column> key;
  if (hashed_type_) key.push_back(keys_from_hashes(groups));
  for (const ColumnBuilder& column : keys_)
    key.push_back(gather_or_null(column.share(), column.type(), groups));
  SavedTable table(groups.size());
  table.set_key(std::move(key));
  return table;
}

Buffer<Group> KeyTable::restore(const SavedTable& table) {
  Buffer<Group> groups;
  if (table.size() > 0) assign(table.key(), table.size(), groups);
  return groups;
}

std::size_t KeyTable::bytes_of_keys() const {
  std::size_t total = 0;
  for (const ColumnBuilder& column : keys_) total += column.bytes();
  return total;
}

}  // namespace whilst
