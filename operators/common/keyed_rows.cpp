#include "operators/common/keyed_rows.hpp"

#include "engine/vector/kernels.hpp"

namespace whilst {

void KeyedRows::admit(const Step::Input& input, KeyTable& keys) {
  first_new_ = size();
  for (const Batch& batch : input.batches) {
    keys.assign(pick(batch.columns, layout_.key), batch.size(), groups_);
    for (const std::size_t column : layout_.not_null) {
      const Array<std::uint8_t>& nulls = batch.columns[column].nulls();
      for (std::size_t row = 0; row < nulls.size(); ++row) {
        if (nulls[row] != 0) groups_[size() + row] = kNoGroup;
      }
    }
    Batch stored = batch.with_columns(pick(batch.columns, layout_.stored));
    if (!layout_.reads_ends) stored.ids = {};
    rows_.append(stored);
  }
  closed_ = rows_.close(input.closes);
  closed_.retain(rows_where(closed_.size(), [&](RowIndex i) { return closed_[i] < first_new_; }));
}

Buffer<RowIndex> KeyedRows::live_rows(Time time) const {
  return time == kForever ? Buffer<RowIndex>()
                          : kernels::rows_between(rows_.ends(), time + 1, kForever);
}

void KeyedRows::retain(Rows rows) {
  rows_.retain(rows);
  groups_.retain(rows);
}

SavedTable KeyedRows::save(Rows rows, const KeyTable& keys) const {
  SavedTable table(rows_.gather_as_held(rows));
  table.set_key(keys.save(groups_.share().gather(rows)).key());
  return table;
}

void KeyedRows::restore(const SavedTable& table, KeyTable& keys) {
  if (table.size() == 0) return;
  groups_ = keys.restore(table);
  for (std::size_t i = 0; i < layout_.key.size(); ++i) {
    if (std::ranges::count(layout_.not_null, layout_.key[i]) == 0) continue;
    const Column& key = table.key()[i];
    for (RowIndex row = 0; row < table.size(); ++row) {
      if (key.is_null(row)) groups_[row] = kNoGroup;
    }
  }
  rows_.append(table.events());
  first_new_ = size();
}

Buffer<Group> drop_unused_groups(KeyTable& keys, std::span<KeyedRows> sides,
                                 Buffer<std::uint8_t> needed) {
  needed.pad(keys.size(), 0);
  for (const KeyedRows& side : sides) {
    for (const Group group : side.groups_) {
      if (group != kNoGroup) needed[group] = 1;
    }
  }
  Buffer<Group> kept = rows_where(keys.size(), [&](Group group) { return needed[group] != 0; });
  if (3 * kept.size() > 2 * keys.size()) return all_rows(keys.size());
  const Buffer<Group> numbers = renumbering(keys.size(), kept);
  for (KeyedRows& side : sides) {
    for (Group& group : side.groups_) {
      if (group != kNoGroup) group = numbers[group];
    }
  }
  keys.retain(kept);
  return kept;
}

}  // namespace whilst
