#pragma once

#include "engine/exec/stepped_operator.hpp"
#include "engine/state/key_table.hpp"
#include "engine/state/row_log.hpp"

namespace whilst {

/// The events that an operator holds for one of its inputs, in order of start, each with its key's
/// group.
class KeyedRows {
 public:
  struct Layout {
    std::vector<std::size_t> key{};
    /// The columns to keep with each event.
    std::vector<std::size_t> stored{};
    /// A row with a null in one of these columns gets kNoGroup.
    std::vector<std::size_t> not_null{};
    /// If not, no event counts as open, and closes are ignored.
    bool reads_ends = true;
  };

  explicit KeyedRows(Layout layout) : layout_(std::move(layout)) {}

  const RowLog& rows() const { return rows_; }
  const Buffer<Group>& groups() const { return groups_; }
  RowIndex size() const { return static_cast<RowIndex>(rows_.size()); }
  std::size_t width() const { return layout_.stored.size(); }
  std::size_t bytes() const { return rows_.bytes() + groups_.bytes(); }

  /// Takes in a step. Its events are then the rows from `first_new` on, with their ends in place if
  /// they closed within it, and `closed` has the older rows that it closed.
  void admit(const Step::Input& input, KeyTable& keys);
  RowIndex first_new() const { return first_new_; }
  const Buffer<RowIndex>& closed() const { return closed_; }

  /// The rows that end after `time`.
  Buffer<RowIndex> live_rows(Time time) const;
  void retain(Rows rows);

  SavedTable save(Rows rows, const KeyTable& keys) const;
  /// The rows have the numbers that they have in the table, and none is new.
  void restore(const SavedTable& table, KeyTable& keys);

 private:
  friend Buffer<Group> drop_unused_groups(KeyTable& keys, std::span<KeyedRows> sides,
                                          Buffer<std::uint8_t> needed);

  Layout layout_;
  RowLog rows_;
  Buffer<Group> groups_;
  RowIndex first_new_ = 0;
  Buffer<RowIndex> closed_;
};

/// Drops the groups that have no rows on any side, unless `needed[group]` is set, and renumbers the
/// rest in the table and the sides. Returns their old numbers. If few would go, none does.
Buffer<Group> drop_unused_groups(KeyTable& keys, std::span<KeyedRows> sides,
                                 Buffer<std::uint8_t> needed);

}  // namespace whilst
