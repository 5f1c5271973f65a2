#include "engine/state/row_log.hpp"

namespace whilst {

std::size_t RowLog::bytes() const {
  // The map is between a half and seven eighths full.
  constexpr std::size_t kBytesPerOpenRow = 24;
  return starts_.bytes() + ends_.bytes() + ids_.bytes() + columns_.bytes() +
         kBytesPerOpenRow * (last_open_.size() + earlier_open_.size());
}

void RowLog::append(const Batch& batch) {
  const std::size_t first = size();
  if (first + batch.size() >= kNoRow) throw RunError("an operator holds over four billion events");
  starts_.append(batch.starts);
  ends_.append(batch.ends);
  columns_.append(batch.columns);
  if (!batch.ids.empty()) {
    ids_.pad(first, kWhole);
    ids_.append(batch.ids);
    index_open_rows(first);
  } else if (!ids_.empty()) {
    ids_.pad(size(), kWhole);
  }
}

void RowLog::index_open_rows(std::size_t first) {
  for (auto row = static_cast<RowIndex>(first); row < ids_.size(); ++row) {
    if (ids_[row] == kWhole) continue;
    const auto [last, is_first] = last_open_.emplace(ids_[row], row);
    if (!is_first) earlier_open_[row] = std::exchange(last->second, row);
  }
}

Buffer<RowIndex> RowLog::close(const Closes& closes) {
  Buffer<RowIndex> closed;
  closed.prepare(closes.size());
  for (std::size_t i = 0; i < closes.size(); ++i) {
    const auto last = last_open_.find(closes.ids[i]);
    if (last == last_open_.end()) continue;
    for (RowIndex row = last->second;;) {
      ends_[row] = closes.ends[i];
      ids_[row] = kWhole;
      closed.push_back(row);
      const auto earlier = earlier_open_.empty() ? earlier_open_.end() : earlier_open_.find(row);
      if (earlier == earlier_open_.end()) break;
      row = earlier->second;
      earlier_open_.erase(earlier);
    }
    last_open_.erase(last);
  }
  return closed;
}

void RowLog::retain(Rows rows) {
  starts_.retain(rows);
  ends_.retain(rows);
  columns_.retain(rows);
  if (any_open()) {
    ids_.retain(rows);
  } else {
    ids_ = {};
  }
  last_open_ = decltype(last_open_)(last_open_.size());
  earlier_open_ = decltype(earlier_open_)();
  index_open_rows(0);
}

Batch RowLog::gather(Rows rows) const {
  return {.starts = starts_.share().gather(rows),
          .ends = ends_.share().gather(rows),
          .columns = whilst::gather(columns_.share(), rows)};
}

Batch RowLog::gather_as_held(Rows rows) const {
  Batch batch = gather(rows);
  if (any_open()) batch.ids = ids_.share().gather(rows);
  return batch;
}

Column gather_or_null(const Column& column, Type type, Rows rows) {
  Buffer<std::int64_t> words(rows.size());
  Buffer<std::uint8_t> nulls(rows.size());
  for (std::size_t i = 0; i < rows.size(); ++i) {
    nulls[i] = static_cast<std::uint8_t>(rows[i] == kNoRow || column.is_null(rows[i]));
    words[i] = rows[i] == kNoRow ? 0 : column.integer(rows[i]);
  }
  return {type, words.share(), nulls.share(), column.text()};
}

Buffer<RowIndex> renumbering(std::size_t size, Rows kept) {
  Buffer<RowIndex> positions(size, kNoRow);
  for (RowIndex position = 0; position < kept.size(); ++position) {
    positions[kept[position]] = position;
  }
  return positions;
}

}  // namespace whilst
