#include "engine/exec/open_events.hpp"

namespace whilst {

Batch OpenEvents::hold(const Batch& batch) {
  if (batch.ids.empty()) return batch;
  const EventId* ids = batch.ids.data();
  const Buffer<RowIndex> open = open_among(batch.ids);
  const std::size_t first = rows_.size();
  rows_.append(open.size() == batch.size() ? batch : batch.gather(open));
  if (track_oldest_) {
    starts_.grow(rows_.size());
    starts_.set_from(static_cast<RowIndex>(first), std::span(rows_.starts()).subspan(first));
  }
  if (open.size() == batch.size()) return {};
  Batch whole = batch;
  whole.ids = {};
  return whole.gather(rows_where(batch.size(), [=](RowIndex row) { return ids[row] == kWhole; }));
}

Batch OpenEvents::close(const Closes& closes) {
  Buffer<RowIndex> closed = rows_.close(closes);
  if (track_oldest_) {
    closed.retain(rows_where(closed.size(), [&](RowIndex i) { return is_held(closed[i]); }));
    for (const RowIndex row : closed) starts_.set(row, kForever);
  }
  Batch whole = rows_.gather(closed);
  note_gone(closed.size());
  return whole;
}

Batch OpenEvents::release_before(Time limit) {
  const Buffer<RowIndex> due = starts_.take_before(limit);
  if (due.empty()) return {};
  Batch released = rows_.gather(due);
  Buffer<EventId> ids;
  for (const RowIndex row : due) ids.push_back(rows_.id(row));
  released.ids = ids.share();
  note_gone(due.size());
  return released;
}

void OpenEvents::note_gone(std::size_t rows) {
  sweeps_.note_closed(rows);
  if (!sweeps_.due(bytes(), kAlways)) return;
  const Buffer<RowIndex> open = open_rows();
  rows_.retain(open);
  if (track_oldest_) starts_.retain(open);
  sweeps_.swept(bytes(), {rows_.ends()});
}

Batch OpenEvents::close_all() {
  Batch whole = held();
  rows_ = {};
  starts_ = {};
  return whole;
}

Buffer<RowIndex> OpenEvents::open_rows() const {
  Buffer<RowIndex> open = rows_.open_rows();
  if (track_oldest_)
    open.retain(rows_where(open.size(), [&](RowIndex i) { return is_held(open[i]); }));
  return open;
}

}  // namespace whilst
