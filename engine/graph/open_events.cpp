#include "engine/graph/open_events.hpp"

namespace whilst {

Batch OpenEvents::hold(const Batch& batch) {
  if (batch.ids.empty()) return batch;
  const EventId* ids = batch.ids.data();
  const Buffer<RowIndex> open =
      rows_where(batch.size(), [=](RowIndex row) { return ids[row] != kWhole; });
  const std::size_t first = rows_.size();
  rows_.append(open.size() == batch.size() ? batch : batch.gather(open));
  if (track_oldest_) {
    starts_.grow(rows_.size());
    for (auto row = static_cast<RowIndex>(first); row < rows_.size(); ++row) {
      starts_.set(row, rows_.starts()[row]);
    }
  }
  Batch whole = batch;
  whole.ids = {};
  return whole.gather(rows_where(batch.size(), [=](RowIndex row) { return ids[row] == kWhole; }));
}

Batch OpenEvents::close(const Closes& closes) {
  const Buffer<RowIndex> closed = rows_.close(closes);
  Batch whole = rows_.gather(closed);
  if (track_oldest_) {
    for (const RowIndex row : closed) starts_.set(row, kForever);
  }
  sweeps_.note_closed(closed.size());
  if (sweeps_.due(bytes(), kAlways)) {
    const Buffer<RowIndex> open = open_rows();
    rows_.retain(open);
    if (track_oldest_) starts_.retain(open);
    sweeps_.swept(bytes(), {rows_.ends()});
  }
  return whole;
}

Batch OpenEvents::close_all() {
  Batch whole = rows_.gather(open_rows());
  rows_ = {};
  starts_ = {};
  return whole;
}

Buffer<RowIndex> OpenEvents::open_rows() const {
  return rows_where(rows_.size(), [&](RowIndex row) { return rows_.is_open(row); });
}

}  // namespace whilst
