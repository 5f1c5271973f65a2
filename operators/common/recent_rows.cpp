#include "operators/common/recent_rows.hpp"

namespace whilst {

RecentRows::RecentRows(KeyedRows::Layout layout, std::size_t count, std::size_t batch_size)
    : count_(count),
      rows_(
          {.key = std::move(layout.key), .stored = std::move(layout.stored), .reads_ends = false}),
      sweeps_(batch_size) {}

void RecentRows::admit(const Step::Input& input) {
  rows_.admit(input, keys_);
  lists_.grow(keys_.size(), rows_.size());
  is_recent_.pad(rows_.size(), 1);
}

RowIndex RecentRows::push(RowIndex row) {
  const Group group = rows_.groups()[row];
  lists_.push_back(group, row);
  if (lists_.size(group) <= count_) return kNoRow;
  const RowIndex oldest = lists_.pop_front(group);
  is_recent_[oldest] = 0;
  return oldest;
}

std::optional<Buffer<RowIndex>> RecentRows::end_step(Time until) {
  if (!sweeps_.due(bytes(), until)) return std::nullopt;
  Buffer<RowIndex> kept = recent();
  rows_.retain(kept);
  is_recent_.retain(kept);
  lists_.relist(keys_.size(), rows_.groups());
  sweeps_.swept(bytes(), {});
  return kept;
}

Buffer<RowIndex> RecentRows::recent() const {
  return rows_where(rows_.size(), [&](RowIndex row) { return is_recent_[row] != 0; });
}

void RecentRows::restore(const SavedTable& table) {
  rows_.restore(table, keys_);
  is_recent_.pad(rows_.size(), 1);
  lists_.relist(keys_.size(), rows_.groups());
}

}  // namespace whilst
