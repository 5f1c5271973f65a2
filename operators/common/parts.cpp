#include "operators/common/parts.hpp"

namespace whilst {

void Parts::send(const ColumnStore& columns, Output& out, std::span<const Column> more) {
  if (!results_.empty()) {
    Batch batch{array_of(results_, &Result::start), array_of(results_, &Result::end)};
    if (std::exchange(any_announced_, false)) batch.ids = array_of(results_, &Result::id);
    const Array<RowIndex> rows = array_of(results_, &Result::row);
    for (const std::size_t column : outputs_)
      batch.columns.push_back(columns.share(column).gather(rows));
    batch.columns.insert(batch.columns.end(), more.begin(), more.end());
    results_.clear();
    out.send(batch);
  }
  out.send(closes_.take());
}

void Parts::save(Rows rows, SavedTable& table, SavedState& state) const {
  table.set_numbers("id of open part", rows, [&](RowIndex row) { return states_[row]; });
  ids_.save("last id of a part", state);
}

void Parts::restore(const SavedTable& table, const SavedState& state) {
  states_ = table.numbers<EventId>("id of open part");
  ids_.restore("last id of a part", state);
}

}  // namespace whilst
