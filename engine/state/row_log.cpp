#include "engine/state/row_log.hpp"

#include <bit>

#include "engine/vector/kernels.hpp"

namespace whilst {

std::size_t RowLog::bytes() const {
  return starts_.bytes() + ends_.bytes() + ids_.bytes() + columns_.bytes() + chains_.bytes() +
         next_.bytes();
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

/// Ids are given out in order, so their low bits spread them well, and keep neighbours together.
/// The rest are mixed in for ids that come in strides, or in lanes.
std::size_t RowLog::chain_of(EventId id) const {
  constexpr std::uint64_t kGolden = 0x9E3779B97F4A7C15;
  const std::uint64_t rest = id >> std::countr_zero(chains_.size());
  return (id + (rest * kGolden >> 32U)) & (chains_.size() - 1);
}

void RowLog::index_open_rows(std::size_t first) {
  Buffer<RowIndex> open = open_among(std::span(ids_).subspan(first));
  open_rows_ += open.size();
  if (chains_.size() < 2 * open_rows_) {
    chains_ = Buffer<RowIndex>(std::bit_ceil(2 * open_rows_), kNoRow);
    if (std::exchange(first, 0) > 0) open = open_rows();
  }
  next_.pad(ids_.size(), kNoRow);
  for (const RowIndex offset : open) {
    const auto row = static_cast<RowIndex>(first + offset);
    next_[row] = std::exchange(chains_[chain_of(ids_[row])], row);
  }
}

Buffer<RowIndex> RowLog::close(const Closes& closes) {
  constexpr std::size_t kAhead = 8;
  Buffer<RowIndex> closed;
  if (!any_open()) return closed;
  closed.prepare(closes.size());
  Buffer<RowIndex*> links(closes.size());
  for (std::size_t i = 0; i < closes.size(); ++i)
    __builtin_prefetch(links[i] = &chains_[chain_of(closes.ids[i])]);
  for (std::size_t i = 0; i < closes.size(); ++i) {
    const RowIndex coming = std::min(*links[std::min(i + kAhead, closes.size() - 1)],
                                     static_cast<RowIndex>(size() - 1));
    __builtin_prefetch(&ids_[coming]);
    __builtin_prefetch(&next_[coming]);
    __builtin_prefetch(&ends_[coming]);
    for (RowIndex* link = links[i]; *link != kNoRow;) {
      const RowIndex row = *link;
      if (ids_[row] != closes.ids[i]) {
        link = &next_[row];
        continue;
      }
      *link = next_[row];
      ends_[row] = closes.ends[i];
      ids_[row] = kWhole;
      closed.push_back(row);
    }
  }
  open_rows_ -= closed.size();
  return closed;
}

Buffer<RowIndex> open_among(std::span<const EventId> ids) {
  return kernels::rows_between({reinterpret_cast<const std::int64_t*>(ids.data()), ids.size()},
                               kWhole + 1, -1);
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
  chains_ = {};
  next_ = {};
  open_rows_ = 0;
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
