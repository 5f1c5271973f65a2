#include "adapters/formats/arrow/column_encoder.hpp"

#include <whilst/data_frame.hpp>

#include "adapters/formats/format.hpp"

namespace whilst {
namespace {

class ColumnFileEncoder : public Encoder {
 public:
  ColumnFileEncoder(RecordLayout layout, ColumnFormat format)
      : layout_(std::move(layout)), encoder_(arrow_type_of(layout_), format) {}

  void write(const EventBatch& events, Buffer<char>& text) override {
    encoder_.write(layout_.fields(events), events.size());
    append(text, std::exchange(encoder_.bytes(), {}));
  }
  void write_cti(Time /*cti*/, Buffer<char>& /*text*/) override {}
  void finish(Buffer<char>& text) override {
    encoder_.finish();
    append(text, std::exchange(encoder_.bytes(), {}));
  }

 private:
  RecordLayout layout_;
  ColumnEncoder encoder_;
};

/// A file has a source of its own, so only a recording's copies of its rows come here.
FormatReader read_column_copies(sql::Declaration& declared, std::span<const std::string> files) {
  if (declared.place && (!files.empty() || declared.place->text.find("://") != std::string::npos))
    declared.place->at.fail(
        "Parquet and Arrow are read from whole files, and not from a pipe, a socket or a growing "
        "file");
  return {.make_parser = [](TextBuffer& /*buffer*/,
                            FieldMap& /*fields*/) -> std::unique_ptr<RecordParser> {
    throw RunError("Parquet and Arrow are read from whole files");
  }};
}

template <ColumnFormat kFormat>
std::unique_ptr<FormatWriter> write_columns(const FormatWriter::Context& context) {
  if (context.is_terminal)
    context.name.at.fail("this format is not for a terminal; give a file with -o");
  if (context.layout.label)
    context.name.at.fail("in this format, each output needs a place of its own");
  for (const char* option : {"time_format", "ctis"}) {
    if (const Setting* setting = context.settings.find(option))
      setting->name_at.fail(quote(option) + " is for text, and not for Parquet or Arrow");
  }
  return writing_with([](RecordLayout layout) -> std::unique_ptr<Encoder> {
    return std::make_unique<ColumnFileEncoder>(std::move(layout), kFormat);
  })(context);
}

}  // namespace

ColumnEncoder::ColumnEncoder(ArrowType type, ColumnFormat format) : type_(std::move(type)) {
  Released<ArrowSchema> schema;
  type_.to_arrow(schema.get());
  writer_ = arrow_library().create(schema.get(), format,
                                   [this](std::string_view more) { bytes_ += more; });
}

void ColumnEncoder::write(std::span<const Column> columns, std::size_t rows) {
  constexpr std::size_t kRowsOfGroup = std::size_t{1} << 17U;
  constexpr std::size_t kBytesOfGroup = std::size_t{64} << 20U;
  held_.append(columns);
  rows_ += rows;
  if (rows_ >= kRowsOfGroup || held_bytes() >= kBytesOfGroup) end_group();
}

void ColumnEncoder::end_group() {
  if (rows_ == 0) return;
  const SharedArray batch = shared_batch(std::exchange(held_, {}).share(), std::exchange(rows_, 0));
  Released<ArrowArrayStream> rows;
  DataFrame(std::make_shared<detail::FrameData>(type_, std::vector{batch})).to_arrow(rows.get());
  writer_->write_group(rows.get());
}

void ColumnEncoder::finish() {
  end_group();
  writer_->close();
}

std::optional<ColumnFormat> column_format_named(std::string_view name) {
  if (same_name(name, "parquet")) return ColumnFormat::parquet;
  return same_name(name, "arrow") ? std::optional(ColumnFormat::ipc) : std::nullopt;
}

Format parquet_format() {
  return {.name = "parquet",
          .extensions = {".parquet", ".parq", ".pq"},
          .read = read_column_copies,
          .write = write_columns<ColumnFormat::parquet>,
          .is_columnar = true};
}

Format arrow_format() {
  return {.name = "arrow",
          .extensions = {".arrow", ".arrows", ".feather", ".ipc"},
          .read = read_column_copies,
          .write = write_columns<ColumnFormat::ipc>,
          .is_columnar = true};
}

}  // namespace whilst
