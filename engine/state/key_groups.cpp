// How saved state is divided among partitions, and put together again.

#include <stdexcept>
#include <unordered_set>

#include "engine/state/row_log.hpp"
#include "engine/state/saved_state.hpp"

namespace whilst {
namespace {

Buffer<RowIndex> order_of_start(const SavedTable& events) {
  Buffer<RowIndex> order = all_rows(events.size());
  const Array<Time>& starts = events.columns("start").at(0).words();
  std::ranges::stable_sort(order, {}, [&](RowIndex row) { return starts[row]; });
  return order;
}

}  // namespace

SavedTable SavedTable::gather(Rows rows) const {
  SavedTable table(rows.size());
  for (const auto& [name, columns] : columns_) table.set(name, whilst::gather(columns, rows));
  return table;
}

SavedTable SavedTable::concatenate(std::span<const SavedTable> tables) {
  // An empty table may not know its columns, and one with no open event has no ids.
  std::map<std::string, ColumnStore> stores;
  for (const SavedTable& table : tables) {
    for (const auto& [name, columns] : table.columns_) stores[name];
  }
  SavedTable all;
  for (const SavedTable& table : tables) {
    if (table.size_ == 0) continue;
    all.size_ += table.size_;
    const std::vector zeros = {Column::repeat(Value(std::int64_t{0}), table.size_)};
    for (auto& [name, store] : stores)
      store.append(table.columns_.contains(name) ? table.columns(name) : zeros);
  }
  for (const auto& [name, store] : stores) all.set(name, store.share());
  return all.size_ == 0 ? tables.front() : all;
}

void SavedTable::renumber(const std::string& table, Rows numbers) {
  const std::string name = rows_in(table);
  if (columns_.contains(name))
    set_numbers(name, this->numbers<RowIndex>(name), [&](RowIndex row) { return numbers[row]; });
}

bool SavedTable::holds_closes() const {
  return columns_.contains("id") && !columns_.contains("key") && columns("values").empty();
}

SavedTable SavedTable::without_repeated_ids() const {
  const Buffer<EventId> ids = numbers<EventId>("id");
  std::unordered_set<EventId> seen;
  return gather(rows_where(size_, [&](RowIndex row) { return seen.insert(ids[row]).second; }));
}

void SavedState::set_key_of_events(std::span<const std::size_t> columns) {
  for (auto& [name, table] : tables_) {
    if (table.size_ > 0 && !table.columns_.contains("key") && !table.holds_closes())
      table.set_key(pick(table.columns("values"), columns));
  }
}

SavedState SavedState::share_of(Partition partition) const {
  SavedState share = *this;
  for (const auto& [name, table] : tables_) {
    if (table.size_ == 0 || !table.columns_.contains("key")) continue;
    const Buffer<RowIndex> rows = partition.select(hash_rows(table.key(), table.size_));
    share.tables_[name] = share.tables_[name].gather(rows);
    const Buffer<RowIndex> numbers = renumbering(table.size_, rows);
    for (auto& [other_name, other] : share.tables_) other.renumber(name, numbers);
  }
  return share;
}

void SavedState::add_all(std::span<const SavedState> partitions) {
  std::vector<SavedState> parts(partitions.begin(), partitions.end());
  const auto all_of = [&](const std::string& name) {
    std::vector<SavedTable> tables;
    for (const SavedState& part : parts) tables.push_back(part.table(name));
    return SavedTable::concatenate(tables);
  };
  // No table both holds events and refers to some, so those that do the first can go first.
  for (const auto& [name, first] : partitions.front().tables_) {
    if (!first.columns_.contains("values")) continue;
    const SavedTable all = all_of(name);
    const Buffer<RowIndex> order = order_of_start(all);
    const SavedTable sorted = all.gather(order);
    add(name, sorted.holds_closes() ? sorted.without_repeated_ids() : sorted);
    const Buffer<RowIndex> numbers = renumbering(all.size_, order);
    Rows rest = numbers;
    for (SavedState& part : parts) {
      for (auto& [other_name, other] : part.tables_) other.renumber(name, rest);
      rest = rest.subspan(part.table(name).size_);
    }
  }
  for (const auto& [name, first] : partitions.front().tables_) {
    if (!first.columns_.contains("values")) add(name, all_of(name));
  }
  add_values_of(parts);
}

void SavedState::add_values_of(std::span<const SavedState> parts) {
  for (const auto& [name, first] : parts.front().values_) {
    const auto number_in = [&key = name](const SavedState& part) {
      return Unpacker(part.bytes_of(key)).take<std::uint64_t>();
    };
    const SavedState* chosen = &parts.front();
    for (const SavedState& part : parts) {
      if (part.merged_by_greatest_.contains(name)) {
        chosen = number_in(part) > number_in(*chosen) ? &part : chosen;
      } else if (part.bytes_of(name) != first) {
        throw std::logic_error("partitions differ in a saved value that has no rule: " + name);
      }
    }
    values_[name] = chosen->bytes_of(name);
  }
}

}  // namespace whilst
