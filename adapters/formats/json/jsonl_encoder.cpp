#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "adapters/formats/encoder.hpp"
#include "adapters/formats/wire.hpp"
#include "engine/text/json.hpp"
#include "engine/text/numbers.hpp"

namespace whilst {
namespace {

class JsonlEncoder : public Encoder {
 public:
  explicit JsonlEncoder(RecordLayout layout) : layout_(std::move(layout)) {
    for (const std::string& name : layout_.names()) {
      Buffer<char> key;
      if (!keys_.empty()) key.push_back(',');
      append_json_string(key, name);
      key.push_back(':');
      keys_.emplace_back(key.data(), key.size());
    }
    if (layout_.shape == Shape::edge && layout_.time_kind != TimeKind::timeless) {
      edge_end_ = layout_.leading_names().size() - 1;
    }
  }

  void write(const EventBatch& events, Buffer<char>& text) override {
    const std::vector<Column> fields = layout_.fields(events);
    for (std::size_t row = 0; row < events.size(); ++row) {
      text.push_back('{');
      for (std::size_t i = 0; i < fields.size(); ++i) {
        if (i == edge_end_ && fields[i].is_null(row)) continue;
        append(text, keys_[i]);
        append_value(text, fields[i], row);
      }
      append(text, "}\n");
    }
  }

  void write_cti(Time cti, Buffer<char>& text) override {
    text.push_back('{');
    if (layout_.label) {
      append(text, keys_[0]);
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
  std::vector<std::string> keys_;    // With their commas and colons.
  std::size_t edge_end_ = SIZE_MAX;  // The field that a start edge leaves out.
};

}  // namespace

std::unique_ptr<Encoder> make_jsonl_encoder(RecordLayout layout) {
  return std::make_unique<JsonlEncoder>(std::move(layout));
}

}  // namespace whilst
