#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>
#include <whilst/checkpoint.hpp>

#include "engine/state/key_hash.hpp"
#include "engine/store/pack.hpp"

// An operator's state as plain rows, which say nothing of how it keeps them. Nothing here shares
// memory that the operator will write to, so another thread may read it. The names are part of the
// stored format. Asking for one that is not there throws RunError.

namespace whilst {

/// Rows, and named groups of columns with a value for each.
class SavedTable {
 public:
  SavedTable() = default;
  explicit SavedTable(std::size_t size) : size_(size) {}
  /// It has their lifetimes, ids and values.
  explicit SavedTable(const Batch& events);

  std::size_t size() const { return size_; }
  Batch events() const;

  /// Rows with equal keys belong in one partition.
  void set_key(std::vector<Column> key) { set("key", std::move(key)); }
  const std::vector<Column>& key() const { return columns("key"); }

  void set(const std::string& name, std::vector<Column> columns);
  const std::vector<Column>& columns(const std::string& name) const;

  /// A column of `number_of(row)` for each of `rows`.
  template <class NumberOf>
  void set_numbers(const std::string& name, Rows rows, NumberOf number_of) {
    Buffer<std::int64_t> words(rows.size());
    std::ranges::transform(rows, words.data(),
                           [&](RowIndex row) { return static_cast<std::int64_t>(number_of(row)); });
    set(name, {Column(Type::integer, words.share())});
  }
  template <class T = std::int64_t>
  Buffer<T> numbers(const std::string& name) const {
    Buffer<T> values(size_);
    std::ranges::transform(columns(name).at(0).words(), values.data(),
                           [](std::int64_t word) { return static_cast<T>(word); });
    return values;
  }

  /// The name of numbers that are those of rows in another table, which have the same keys.
  static std::string rows_in(std::string_view table) { return "row in " + std::string(table); }

  void write(Packer& out) const;
  static SavedTable read(Unpacker& in);

 private:
  friend class SavedState;

  SavedTable gather(Rows rows) const;
  bool holds_closes() const;
  SavedTable without_repeated_ids() const;
  static SavedTable concatenate(std::span<const SavedTable> tables);
  /// Puts `numbers[n]` in the place of each `n` that refers to a row of `table`.
  void renumber(const std::string& table, Rows numbers);

  std::size_t size_ = 0;
  std::map<std::string, std::vector<Column>> columns_;
};

/// A string for each of `rows`, of what `pack_row(row, packer)` packs.
template <class PackRow>
Column packed_column(Rows rows, PackRow pack_row) {
  ColumnBuilder column(Type::string);
  Packer packer;
  for (const RowIndex row : rows) {
    packer.bytes().clear();
    pack_row(row, packer);
    column.add_string(packer.bytes());
  }
  return column.share();
}

class SavedState {
 public:
  SavedTable& add(const std::string& name, SavedTable table) {
    return tables_[name] = std::move(table);
  }
  const SavedTable& table(const std::string& name) const;

  /// For what is not in rows, such as progress and counters.
  template <class... T>
  void put(const std::string& name, const T&... values) {
    values_[name] = pack(values...);
  }
  /// For a number of which partitions each have their own, and the whole has the greatest.
  void put_greatest(const std::string& name, std::uint64_t value) {
    put(name, value);
    merged_by_greatest_.insert(name);
  }
  template <class... T>
  void get(const std::string& name, T&... values) const {
    ((values = T()), ...);
    Unpacker{bytes_of(name)}(values...);
  }
  bool has(const std::string& name) const { return values_.contains(name); }

  /// These do nothing if the hook is not set, or nothing was saved.
  void put_user_state(const std::string& name, const StateHook& hook);
  void get_user_state(const std::string& name, const StateHook& hook) const;

  /// Keeps another state within this one, under a name.
  void add_part(const std::string& name, SavedState part);
  /// Removes it again. Nothing if there is none.
  std::optional<SavedState> take_part(const std::string& name);

  // key_groups.cpp
  /// Gives each table of events that has no key those of its columns.
  void set_key_of_events(std::span<const std::size_t> columns);
  /// Of each table with a key, the partition's rows. All else is copied.
  SavedState share_of(Partition partition) const;
  /// Adds the states of partitions that have come equally far, as one operator would have saved
  /// them. Tables are joined, a close that several have is kept once, and a value from
  /// `put_greatest` is the greatest. Any other must be the same in all, or this throws
  /// std::logic_error.
  void add_all(std::span<const SavedState> partitions);

  void write(Packer& out) const;
  static SavedState read(Unpacker& in);

 private:
  void add_values_of(std::span<const SavedState> parts);
  const std::string& bytes_of(const std::string& name) const;

  std::map<std::string, SavedTable> tables_;
  std::map<std::string, std::string> values_;
  std::set<std::string> merged_by_greatest_;
};

}  // namespace whilst
