#include <arrow/api.h>
#include <arrow/c/bridge.h>
#include <arrow/io/file.h>
#include <parquet/arrow/reader.h>
#include <parquet/arrow/schema.h>
#include <parquet/statistics.h>

#include <algorithm>

#include "adapters/parquet/status.hpp"

namespace whilst::module {
namespace {

using parquet::arrow::SchemaField;

void add_leaves(const SchemaField& field, std::vector<int>& leaves) {
  if (field.is_leaf()) leaves.push_back(field.column_index);
  for (const SchemaField& child : field.children) add_leaves(child, leaves);
}

bool is_all_in_dictionary(const parquet::ColumnChunkMetaData& chunk) {
  const auto is_plain_data = [](const parquet::PageEncodingStats& pages) {
    return pages.page_type != parquet::PageType::DICTIONARY_PAGE &&
           pages.encoding != parquet::Encoding::RLE_DICTIONARY &&
           pages.encoding != parquet::Encoding::PLAIN_DICTIONARY;
  };
  return chunk.type() == parquet::Type::BYTE_ARRAY && chunk.has_dictionary_page() &&
         std::ranges::none_of(chunk.encoding_stats(), is_plain_data);
}

/// The library can keep the dictionary of such a field's strings, which spares copying each.
bool may_be_dictionary(const arrow::DataType& type) {
  if (type.id() != arrow::Type::STRUCT) return arrow::is_base_binary_like(type.id());
  return std::ranges::all_of(type.fields(), [](const auto& field) {
    return arrow::is_primitive(field->type()->id()) || may_be_dictionary(*field->type());
  });
}

/// Whether the nanoseconds are the same times, and so have not wrapped around.
bool agree(const arrow::ChunkedArray& microseconds, const arrow::ChunkedArray& nanoseconds) {
  if (microseconds.type()->id() != arrow::Type::TIMESTAMP || microseconds.length() == 0)
    return false;
  const arrow::TimestampArray coarse(checked(arrow::Concatenate(microseconds.chunks()))->data());
  const arrow::TimestampArray fine(checked(arrow::Concatenate(nanoseconds.chunks()))->data());
  for (std::int64_t row = 0; row < fine.length(); ++row) {
    const std::int64_t rounded = fine.Value(row) / 1000;
    if (fine.IsValid(row) && coarse.Value(row) != rounded && coarse.Value(row) != rounded - 1)
      return false;
  }
  return true;
}

class ParquetFile : public ColumnFile {
 public:
  explicit ParquetFile(std::string path) : path_(std::move(path)) {
    const auto reader = open(properties());
    metadata_ = reader->parquet_reader()->metadata();
    check(reader->GetSchema(&schema_));
    for (const SchemaField& field : reader->manifest().schema_fields)
      add_leaves(field, leaves_.emplace_back());
  }

  void schema(ArrowSchema* schema) const override { check(arrow::ExportSchema(*schema_, schema)); }
  std::size_t groups() const override {
    return static_cast<std::size_t>(metadata_->num_row_groups());
  }

  void read(std::size_t group, std::span<const int> fields, ArrowArrayStream* rows) const override {
    const auto number = static_cast<int>(group);
    parquet::ArrowReaderProperties options = properties();
    std::vector<int> leaves;
    bool has_old_times = false;
    for (const int field : fields) {
      for (const int leaf : leaves_.at(static_cast<std::size_t>(field))) {
        const auto chunk = metadata_->RowGroup(number)->ColumnChunk(leaves.emplace_back(leaf));
        has_old_times |= chunk->type() == parquet::Type::INT96;
        options.set_read_dictionary(leaf, is_all_in_dictionary(*chunk) &&
                                              may_be_dictionary(*schema_->field(field)->type()));
      }
    }
    auto table = checked(open(options)->ReadRowGroup(number, leaves));
    if (has_old_times) {
      options.set_coerce_int96_timestamp_unit(arrow::TimeUnit::NANO);
      const auto fine = checked(open(options)->ReadRowGroup(number, leaves));
      for (int i = 0; i < table->num_columns(); ++i) {
        if (!table->field(i)->Equals(fine->field(i)) && agree(*table->column(i), *fine->column(i)))
          table = checked(table->SetColumn(i, fine->field(i), fine->column(i)));
      }
    }
    check(arrow::ExportRecordBatchReader(std::make_shared<arrow::TableBatchReader>(table), rows));
  }

  bool statistics(int field, ArrowSchema* schema, ArrowArray* batch) const override {
    if (schema_->field(field)->type()->num_fields() > 0) return false;
    std::array<arrow::ScalarVector, 4> columns;
    for (int number = 0; number < metadata_->num_row_groups(); ++number) {
      const auto group = metadata_->RowGroup(number);
      const auto found =
          group->ColumnChunk(leaves_.at(static_cast<std::size_t>(field)).at(0))->statistics();
      std::shared_ptr<arrow::Scalar> least;
      std::shared_ptr<arrow::Scalar> greatest;
      if (found && found->HasMinMax() &&
          !parquet::arrow::StatisticsAsScalars(*found, &least, &greatest).ok())
        return false;
      columns[0].push_back(least);
      columns[1].push_back(greatest);
      columns[2].push_back(found && found->HasNullCount() ? arrow::MakeScalar(found->null_count())
                                                          : nullptr);
      columns[3].push_back(arrow::MakeScalar(group->num_rows()));
    }
    arrow::ArrayVector arrays;
    for (const arrow::ScalarVector& values : columns) arrays.push_back(array_of(values));
    const auto all = checked(arrow::StructArray::Make(
        arrays, std::vector<std::string>{"least", "greatest", "nulls", "rows"}));
    check(arrow::ExportArray(*all, batch, schema));
    return true;
  }

 private:
  /// Times of the old kind, INT96, reach further than nanoseconds do.
  static parquet::ArrowReaderProperties properties() {
    parquet::ArrowReaderProperties options(false);
    options.set_pre_buffer(false);
    options.set_arrow_extensions_enabled(true);
    options.set_coerce_int96_timestamp_unit(arrow::TimeUnit::MICRO);
    return options;
  }

  static std::shared_ptr<arrow::Array> array_of(const arrow::ScalarVector& values) {
    const auto known =
        std::ranges::find_if(values, [](const auto& value) { return value != nullptr; });
    const auto builder =
        checked(arrow::MakeBuilder(known == values.end() ? arrow::null() : (*known)->type));
    for (const auto& value : values)
      check(value ? builder->AppendScalar(*value) : builder->AppendNull());
    return checked(builder->Finish());
  }

  std::unique_ptr<parquet::arrow::FileReader> open(
      const parquet::ArrowReaderProperties& options) const {
    parquet::ReaderProperties pages;
    pages.set_page_checksum_verification(true);
    parquet::arrow::FileReaderBuilder builder;
    check(builder.Open(checked(arrow::io::ReadableFile::Open(path_)), pages, metadata_));
    return checked(builder.properties(options)->Build());
  }

  std::string path_;
  std::shared_ptr<parquet::FileMetaData> metadata_;
  std::shared_ptr<arrow::Schema> schema_;
  /// By field: its columns in the file.
  std::vector<std::vector<int>> leaves_;
};

}  // namespace

std::unique_ptr<ColumnFile> open_parquet(const std::string& path) {
  return std::make_unique<ParquetFile>(path);
}

}  // namespace whilst::module
