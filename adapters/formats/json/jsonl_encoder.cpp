#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "adapters/formats/json/json_encoders.hpp"
#include "adapters/formats/line_writer.hpp"
#include "adapters/formats/wire.hpp"
#include "engine/text/json.hpp"
#include "engine/text/numbers.hpp"

namespace whilst {
namespace {

LineWriter lines_of(const RecordLayout& layout) {
  std::vector<LineWriter::Part> parts;
  for (const std::string& name : layout.names()) {
    const std::string key = (parts.empty() ? '{' : ',') + json_string(name) + ':';
    parts.push_back({key, key + "null"});
  }
  // A start edge leaves its end out.
  if (layout.shape == Shape::edge && layout.time_kind != TimeKind::timeless)
    parts[layout.leading_names().size() - 1].if_null.clear();
  return {parts, parts.empty() ? "{}\n" : "}\n"};
}

class JsonlEncoder : public Encoder {
 public:
  explicit JsonlEncoder(RecordLayout layout)
      : layout_(std::move(layout)), lines_(lines_of(layout_)) {}

  void write(const EventBatch& events, Buffer<char>& text) override {
    lines_.write(layout_.fields(events), events.size(), text,
                 std::bind_front(&JsonlEncoder::append_value, this));
  }

  void write_cti(Time cti, Buffer<char>& text) override {
    text.push_back('{');
    if (layout_.label) {
      append(text, fmt::format("\"{}\":", kOutputField));
      append_json_string(text, *layout_.label);
      text.push_back(',');
    }
    append(text, fmt::format("\"{}\":", kCtiField));
    append_value(text, layout_.times(std::vector{cti}), 0);
    append(text, "}\n");
  }

 private:
  void append_value(Buffer<char>& text, const Column& column, std::size_t row) const {
    if (column.is_null(row)) {
      append(text, "null");
    } else if (column.type() == Type::string || column.type() == Type::uuid) {
      append_json_string(text, column.string(row));
    } else if (column.type() == Type::json) {
      append(text, column.string(row));
    } else {
      // JSON has no numbers for NaN and the infinities.
      const bool quoted = (column.type() == Type::timestamp && !layout_.time_unit) ||
                          column.type() == Type::date ||
                          (column.type() == Type::real && !std::isfinite(column.real(row)));
      char* const begin = text.prepare(kMaxScalarText + 2);
      char* out = begin;
      if (quoted) *out++ = '"';
      out = layout_.write_scalar(out, column, row);
      if (quoted) *out++ = '"';
      text.commit(static_cast<std::size_t>(out - begin));
    }
  }

  RecordLayout layout_;
  LineWriter lines_;
};

}  // namespace

std::unique_ptr<Encoder> make_jsonl_encoder(RecordLayout layout) {
  return std::make_unique<JsonlEncoder>(std::move(layout));
}

}  // namespace whilst
