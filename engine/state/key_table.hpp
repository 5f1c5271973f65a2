#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "engine/state/saved_state.hpp"

namespace whilst {

/// The number of a distinct key, counting from 0.
using Group = RowIndex;
/// The group of a row that matches nothing.
inline constexpr Group kNoGroup = UINT32_MAX;

/// Numbers the distinct keys that it is shown, so that an operator can keep its state in arrays. A
/// key is any number of columns of any types; with none, every row is in group 0. A null equals a
/// null.
class KeyTable {
 public:
  /// `keys` works only if `keep_keys` is set.
  explicit KeyTable(bool keep_keys = false) : keep_keys_(keep_keys) {}

  std::size_t size() const { return hashes_.size(); }
  std::size_t bytes() const {
    return slots_.bytes() + hashes_.bytes() + by_word_.bytes() + bytes_of_keys();
  }

  /// Appends the group of each of `rows` rows to `groups`. Every call gives the same types.
  void assign(std::span<const Column> key, std::size_t rows, Buffer<Group>& groups);

  /// Keeps only `groups`, which ascend, and numbers them from 0.
  void retain(Rows groups);
  /// The groups' keys. Of doubles that are equal it gives one spelling: 0, and not -0.
  std::vector<Column> keys(Rows groups) const;

  /// A table with a row for each of the groups, and their keys. That of kNoGroup is all null.
  SavedTable save(Rows groups) const;
  /// The group of each row. Those of the first table that it is given count from 0, if their keys
  /// differ.
  Buffer<Group> restore(const SavedTable& table);

 private:
  struct Slot {
    std::uint64_t hash;
    Group group;
  };

  void look_up_hashes(std::span<const Column> key, bool compare_keys, std::span<Group> out);
  bool look_up_words(std::span<const Column> key, std::span<Group> groups);
  void make_room_by_word();
  template <bool kCompareKeys>
  Group find_or_add(std::uint64_t hash, std::span<const Column> key, std::size_t row);
  void guess(std::span<const std::uint64_t> hashes, std::span<Group> groups) const;
  Group add(std::uint64_t hash, std::span<const Column> key, std::size_t row);
  bool has_key(Group group, std::span<const Column> key, std::size_t row) const;
  Group null_group(std::span<const Column> key, std::size_t row);
  Column keys_from_hashes(Rows groups) const;
  void place(Group group);
  void rebuild_slots();
  std::size_t bytes_of_keys() const;

  bool keep_keys_;
  std::optional<Type> hashed_type_;  // That of a key which is held only as its hash.
  // Where the hash alone tells keys apart, every hash is taken, so null has no slot.
  Group null_group_ = kNoGroup;
  Buffer<Slot> slots_;  // Open addressing. The size is a power of two.
  Buffer<std::uint64_t> hashes_;
  /// Where a key is one integer and all are close together, as ids and codes are: the group of
  /// each from `least_word_` on, and one kNoGroup more. Otherwise it is empty.
  Buffer<Group> by_word_;
  std::uint64_t least_word_ = 0;
  bool has_integer_key_ = false;
  std::vector<ColumnBuilder> keys_;  // Empty where nothing needs them.
};

}  // namespace whilst
