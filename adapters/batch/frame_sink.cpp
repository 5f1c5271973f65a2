#include "adapters/batch/frame_sink.hpp"

namespace whilst {

FrameSink::FrameSink(OutputFormat format)
    : Sink(format),
      format_(std::move(format)),
      data_(std::make_shared<detail::FrameData>(arrow_type_of(format_.layout()))) {}

Subscriber FrameSink::subscriber() {
  return {
      [this](const EventBatch& events) { add(format_.layout().fields(events), events.size()); }};
}

void FrameSink::add(std::span<const Column> fields, std::size_t rows) {
  constexpr std::size_t kBatchesAsTheyAre = 16;
  constexpr std::size_t kJoinedRows = (std::size_t{1} << 20U) - 4096;
  if (data_->batches.size() < kBatchesAsTheyAre || fields.empty()) {
    data_->batches.push_back(shared_batch(fields, rows));
    return;
  }
  if (!joined_.empty() && joined_[0].size() + rows > kJoinedRows) end_batch();
  for (std::size_t i = 0; i < fields.size(); ++i) {
    if (i == joined_.size()) joined_.emplace_back(fields[i].type()).reserve(kJoinedRows);
    joined_[i].append(fields[i]);
  }
}

void FrameSink::end_batch() {
  std::vector<Column> columns;
  for (const ColumnBuilder& column : std::exchange(joined_, {})) columns.push_back(column.share());
  if (!columns.empty()) data_->batches.push_back(shared_batch(columns, columns[0].size()));
}

DataFrame FrameSink::take() {
  end_batch();
  return DataFrame(std::move(data_));
}

}  // namespace whilst
