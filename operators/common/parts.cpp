#include "operators/common/parts.hpp"

namespace whilst {

void Parts::send(const ColumnStore& columns, Output& out, std::span<const Column> more) {
  if (!results_.empty()) {
    Batch batch{array_of(results_, &Result::start), array_of(results_, &Result::end)};
    if (std::exchange(last_sent_id_, last_id_) != last_id_)
      batch.ids = array_of(results_, &Result::id);
    const Array<RowIndex> rows = array_of(results_, &Result::row);
    for (const std::size_t column : outputs_)
      batch.columns.push_back(columns.share(column).gather(rows));
    batch.columns.insert(batch.columns.end(), more.begin(), more.end());
    results_.clear();
    out.send(batch);
  }
  out.send(closes_.take());
}

}  // namespace whilst
