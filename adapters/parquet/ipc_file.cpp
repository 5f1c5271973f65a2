#include <arrow/api.h>
#include <arrow/c/bridge.h>
#include <arrow/io/file.h>
#include <arrow/ipc/reader.h>

#include "adapters/parquet/status.hpp"

namespace whilst::module {
namespace {

/// Arrow's IPC format, for a file or for a stream. The second has no index, so it is one group.
class IpcFile : public ColumnFile {
 public:
  explicit IpcFile(std::string path) : path_(std::move(path)) {
    constexpr std::string_view kMagic = "ARROW1";
    is_stream_ = checked(open()->Read(kMagic.size()))->ToString() != kMagic;
    if (is_stream_) {
      schema_ = checked(arrow::ipc::RecordBatchStreamReader::Open(open()))->schema();
      return;
    }
    const auto reader = checked(arrow::ipc::RecordBatchFileReader::Open(open()));
    schema_ = reader->schema();
    batches_ = static_cast<std::size_t>(reader->num_record_batches());
  }

  void schema(ArrowSchema* schema) const override { check(arrow::ExportSchema(*schema_, schema)); }
  /// Each reading begins with the whole index.
  std::size_t groups() const override {
    constexpr std::size_t kMostGroups = 1024;
    return std::min(batches_, kMostGroups);
  }

  void read(std::size_t group, std::span<const int> fields, ArrowArrayStream* rows) const override {
    arrow::ipc::IpcReadOptions options;
    options.use_threads = false;
    // With none, it would read them all.
    options.included_fields = {fields.begin(), fields.end()};
    if (fields.empty() && schema_->num_fields() > 0) options.included_fields = {0};
    arrow::RecordBatchVector batches;
    if (is_stream_) {
      batches = checked(
          checked(arrow::ipc::RecordBatchStreamReader::Open(open(), options))->ToRecordBatches());
    } else {
      const auto reader = checked(arrow::ipc::RecordBatchFileReader::Open(open(), options));
      for (std::size_t i = group * batches_ / groups(); i < (group + 1) * batches_ / groups(); ++i)
        batches.push_back(checked(reader->ReadRecordBatch(static_cast<int>(i))));
    }
    // Their offsets come straight from the file.
    for (const auto& batch : batches) check(batch->ValidateFull());
    const auto schema = batches.empty() ? schema_ : batches[0]->schema();
    check(arrow::ExportRecordBatchReader(checked(arrow::RecordBatchReader::Make(batches, schema)),
                                         rows));
  }

 private:
  std::shared_ptr<arrow::io::RandomAccessFile> open() const {
    return checked(arrow::io::ReadableFile::Open(path_));
  }

  std::string path_;
  bool is_stream_;
  std::shared_ptr<arrow::Schema> schema_;
  std::size_t batches_ = 1;
};

}  // namespace

std::unique_ptr<ColumnFile> open_ipc(const std::string& path) {
  return std::make_unique<IpcFile>(path);
}

}  // namespace whilst::module
