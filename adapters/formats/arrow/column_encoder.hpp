#pragma once

#include "adapters/formats/arrow/export.hpp"
#include "adapters/formats/arrow/library.hpp"
#include "engine/data/batch.hpp"

namespace whilst {

/// Makes the bytes of one Parquet or Arrow file. It holds rows until they fill a group.
class ColumnEncoder {
 public:
  ColumnEncoder(ArrowType type, ColumnFormat format);
  ColumnEncoder(const ColumnEncoder&) = delete;
  ColumnEncoder& operator=(const ColumnEncoder&) = delete;
  ~ColumnEncoder() = default;

  void write(std::span<const Column> columns, std::size_t rows);
  std::size_t held_bytes() const { return held_.bytes(); }
  void end_group();
  void finish();
  /// The file's next bytes, for the caller to take away.
  std::string& bytes() { return bytes_; }

 private:
  ArrowType type_;
  ColumnStore held_;
  std::size_t rows_ = 0;
  std::string bytes_;
  std::unique_ptr<ColumnWriter> writer_;
};

/// Nothing if it is the name of another format.
std::optional<ColumnFormat> column_format_named(std::string_view name);

}  // namespace whilst
