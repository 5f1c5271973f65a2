// The module's entry, and its writers.

#include <arrow/api.h>
#include <arrow/c/bridge.h>
#include <arrow/ipc/writer.h>
#include <parquet/arrow/writer.h>

#include <whilst/version.hpp>

#include "adapters/parquet/status.hpp"

namespace whilst::module {
namespace {

class CallbackStream : public arrow::io::OutputStream {
 public:
  explicit CallbackStream(ArrowLibrary::Write write) : write_(std::move(write)) {}

  arrow::Status Write(const void* data, std::int64_t size) override {
    if (write_) write_({static_cast<const char*>(data), static_cast<std::size_t>(size)});
    position_ += size;
    return {};
  }
  arrow::Result<std::int64_t> Tell() const override { return position_; }
  arrow::Status Close() override {
    write_ = nullptr;
    return {};
  }
  bool closed() const override { return !write_; }

 private:
  ArrowLibrary::Write write_;
  std::int64_t position_ = 0;
};

class FileWriter : public ColumnWriter {
 public:
  FileWriter(const std::shared_ptr<arrow::Schema>& schema, ColumnFormat format,
             ArrowLibrary::Write write)
      : stream_(std::make_shared<CallbackStream>(std::move(write))) {
    if (format == ColumnFormat::ipc) {
      ipc_ = checked(arrow::ipc::MakeFileWriter(stream_, schema));
      return;
    }
    parquet::WriterProperties::Builder options;
    options.compression(parquet::Compression::SNAPPY);
    // Times seldom repeat, and a dictionary is costly to fill in vain.
    for (const auto& field : schema->fields()) {
      if (field->type()->id() == arrow::Type::TIMESTAMP) options.disable_dictionary(field->name());
    }
    parquet_ = checked(parquet::arrow::FileWriter::Open(
        *schema, arrow::default_memory_pool(), stream_, options.build(),
        parquet::ArrowWriterProperties::Builder().store_schema()->build()));
  }
  FileWriter(const FileWriter&) = delete;
  FileWriter& operator=(const FileWriter&) = delete;
  /// One that was given up would still write its footer.
  ~FileWriter() override { std::ignore = stream_->Close(); }

  void write_group(ArrowArrayStream* rows) override {
    const auto table = checked(checked(arrow::ImportRecordBatchReader(rows))->ToTable());
    check(ipc_ ? ipc_->WriteTable(*table) : parquet_->WriteTable(*table, table->num_rows()));
  }
  void close() override { check(ipc_ ? ipc_->Close() : parquet_->Close()); }

 private:
  std::shared_ptr<CallbackStream> stream_;
  std::shared_ptr<arrow::ipc::RecordBatchWriter> ipc_;
  std::unique_ptr<parquet::arrow::FileWriter> parquet_;
};

class Library : public ArrowLibrary {
 public:
  std::unique_ptr<ColumnFile> open(const std::string& path, ColumnFormat format) const override {
    return format == ColumnFormat::ipc ? open_ipc(path) : open_parquet(path);
  }
  std::unique_ptr<ColumnWriter> create(ArrowSchema* schema, ColumnFormat format,
                                       Write write) const override {
    return std::make_unique<FileWriter>(checked(arrow::ImportSchema(schema)), format,
                                        std::move(write));
  }
};

}  // namespace
}  // namespace whilst::module

const whilst::ArrowLibrary* whilst_arrow_library(const char* version) {
  static const whilst::module::Library library;
  return std::string_view(version) == WHILST_VERSION ? &library : nullptr;
}
