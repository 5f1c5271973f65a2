#include "operators/join/gaps.hpp"

#include <algorithm>

namespace whilst {

Batch Gaps::take_results(const ColumnStore& left_columns) {
  const auto field = [&]<class T>(T Result::* member) {
    Buffer<T> values(results_.size());
    std::ranges::transform(results_, values.data(), member);
    return values.share();
  };
  Batch batch{field(&Result::start), field(&Result::end)};
  if (std::exchange(last_sent_id_, last_id_) != last_id_) batch.ids = field(&Result::id);
  const Array<RowIndex> rows = field(&Result::row);
  for (const std::size_t column : outputs_) {
    batch.columns.push_back(left_columns.share(column).gather(rows));
  }
  results_.clear();
  return batch;
}

void Gaps::send(const ColumnStore& left_columns, Output& out) {
  if (!results_.empty()) out.send(take_results(left_columns));
  out.send(closes_.take());
}

}  // namespace whilst
