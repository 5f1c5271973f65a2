#include <algorithm>

#include "adapters/formats/format.hpp"
#include "adapters/formats/json/json_encoders.hpp"
#include "adapters/formats/json/json_parsers.hpp"
#include "engine/text/wording.hpp"

namespace whilst {
namespace {

JsonOptions read_json_options(sql::Declaration& declared) {
  JsonOptions options;
  if (const Setting* rows = declared.settings.find("rows"))
    options = {JsonLayout(rows->value_at.blame([&] { return parse_json_path(rows->value); })),
               true};
  for (const std::pair<std::string, sql::Name>& column : declared.paths) {
    column.second.at.blame(
        [&] { options.layout.add_column(column.first, parse_json_path(column.second.text)); });
  }
  const auto is_value = [](const Field& field) { return same_name(field.name, "value"); };
  options.takes_values = !declared.columns || !declared.paths.empty() ||
                         std::ranges::any_of(*declared.columns, is_value);
  return options;
}

FormatReader read_json(bool has_lines, sql::Declaration& declared,
                       std::span<const std::string> /*files*/) {
  const JsonOptions options = read_json_options(declared);
  const auto with_options = [&](auto make) -> FormatReader::MakeParser {
    return [=](TextBuffer& buffer, FieldMap& fields) { return make(buffer, fields, options); };
  };
  return {.make_parser = with_options(has_lines ? make_jsonl_parser : make_json_parser),
          .framing = has_lines ? Framing::lines : Framing::own,
          .make_document_parser = with_options(make_json_parser),
          .copying = options.has_rows ? Copying::fields : Copying::json,
          .make_parser_of_copies = options.has_rows ? nullptr : with_options(make_jsonl_parser)};
}

class JsonWriter : public FormatWriter {
 public:
  std::unique_ptr<Encoder> make_encoder(const RecordLayout& layout) override {
    return make_json_encoder(layout, array_);
  }
  void share_place_with(const FormatWriter& first) override {
    array_ = dynamic_cast<const JsonWriter&>(first).array_;
  }

 private:
  std::shared_ptr<JsonArray> array_ = std::make_shared<JsonArray>();
};

}  // namespace

Format jsonl_format() {
  return {"jsonl",
          {".jsonl", ".ndjson"},
          std::bind_front(read_json, true),
          writing_with(make_jsonl_encoder),
          {"rows"}};
}

Format json_format() {
  return {"json",
          {".json"},
          std::bind_front(read_json, false),
          [](const FormatWriter::Context& /*context*/) { return std::make_unique<JsonWriter>(); },
          {"rows"}};
}

}  // namespace whilst
