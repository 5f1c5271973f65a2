#include <algorithm>

#include "adapters/formats/line_writer.hpp"
#include "adapters/formats/wire.hpp"
#include "engine/text/numbers.hpp"

namespace whilst {
namespace {

bool starts_like_formula(std::string_view value) {
  return !value.empty() && std::string_view("=+-@\t\r").find(value[0]) != std::string_view::npos;
}

LineWriter lines_of(const RecordLayout& layout, char delimiter) {
  const std::string between(1, delimiter);
  std::vector<LineWriter::Part> parts(layout.names().size(), {between, between});
  if (!parts.empty()) parts[0] = {};
  return {parts, (layout.ctis ? between : "") + '\n'};
}

/// CTIs have a last column of their own, which is empty in the rows of events.
class CsvEncoder : public Encoder {
 public:
  CsvEncoder(RecordLayout layout, CsvStyle style)
      : layout_(std::move(layout)), style_(style), lines_(lines_of(layout_, style.delimiter)) {}

  void write(const EventBatch& events, Buffer<char>& text) override {
    lines_.write(layout_.fields(events), events.size(), text,
                 std::bind_front(&CsvEncoder::append_value, this));
  }

  void write_cti(Time cti, Buffer<char>& text) override {
    if (layout_.label) append_string(text, *layout_.label);
    append(text, std::string(layout_.names().size(), style_.delimiter));
    append_value(text, layout_.times(std::vector{cti}), 0);
    text.push_back('\n');
  }

  void begin(Buffer<char>& text) override {
    if (!style_.header) return;
    std::vector<std::string> names = layout_.names();
    if (layout_.ctis) names.emplace_back(kCtiField);
    for (std::size_t i = 0; i < names.size(); ++i) {
      if (i > 0) text.push_back(style_.delimiter);
      append_string(text, names[i]);
    }
    text.push_back('\n');
  }

 private:
  void append_value(Buffer<char>& text, const Column& column, std::size_t row) const {
    if (column.is_null(row)) return;
    if (is_written_as_text(column.type())) {
      append_string(text, column.string(row), column.type() == Type::string);
      return;
    }
    char* const begin = text.prepare(kMaxScalarText);
    text.commit(static_cast<std::size_t>(layout_.write_scalar(begin, column, row) - begin));
  }

  void append_string(Buffer<char>& text, std::string_view value, bool may_be_formula = true) const {
    const bool quoted = value.empty() || std::ranges::any_of(value, [&](char c) {
                          return c == style_.delimiter || c == '"' || c == '\n' || c == '\r';
                        });
    if (quoted) text.push_back('"');
    if (may_be_formula && style_.escape_formulas && starts_like_formula(value))
      text.push_back('\'');
    if (!quoted) {
      append(text, value);
      return;
    }
    for (const char c : value) {
      if (c == '"') text.push_back('"');
      text.push_back(c);
    }
    text.push_back('"');
  }

  RecordLayout layout_;
  CsvStyle style_;
  LineWriter lines_;
};

}  // namespace

std::unique_ptr<Encoder> make_csv_encoder(RecordLayout layout, CsvStyle style) {
  return std::make_unique<CsvEncoder>(std::move(layout), style);
}

}  // namespace whilst
