#include <fmt/core.h>

#include "adapters/formats/format.hpp"
#include "adapters/formats/json/json_path.hpp"
#include "adapters/formats/otlp/otlp.hpp"
#include "adapters/formats/registry.hpp"
#include "engine/text/json.hpp"

namespace whilst {
namespace {

/// Reads export requests in JSON, one after another, as the collector's file exporter writes them.
class OtlpParser : public RecordParser {
 public:
  OtlpParser(TextBuffer& buffer, FieldMap& fields, const FormatReader::MakeParser& make_line_parser)
      : RecordParser(buffer, fields), line_parser_(make_line_parser(lines_, fields)) {
    line_parser_->take_each_line_alone();
  }

  std::vector<std::string> remarks() const override {
    std::vector<std::string> all;
    for (const auto& [noun, count] : translation_.unsupported)
      all.push_back(fmt::format("it has {}s, of which only the counts and sums are read", noun));
    return all;
  }

 private:
  std::size_t most_held() const override { return 4 * kMaxRecordBytes; }

  bool parse(TextRecord& record) override {
    while (!line_parser_->next(record)) {
      const std::optional<std::string_view> document = take_document();
      if (!document) return false;
      record.problem = translate(*document);
      if (record.problem.empty()) continue;
      record.text = document->substr(0, 1024);
      record.cells.assign(fields().names().size(), Cell());
      break;
    }
    record.line = first_line_;
    return true;
  }

  /// What is no object goes as far as its line's end.
  std::optional<std::string_view> take_document() {
    const std::string_view blanks =
        buffer().unread().substr(0, buffer().unread().find_first_not_of(" \t\r\n"));
    consume(blanks.size(), std::ranges::count(blanks, '\n'));
    const std::string_view text = buffer().unread();
    if (text.empty()) return std::nullopt;
    const std::size_t end = text.starts_with('{')
                                ? scanner_.length(text).value_or(std::string_view::npos)
                                : text.find('\n');
    if (end == std::string_view::npos && !buffer().ended()) return std::nullopt;
    const std::string_view document = text.substr(0, end);
    first_line_ = line();
    consume(document.size(), std::ranges::count(document, '\n'));
    return document;
  }

  /// Returns why it is malformed, or nothing.
  std::string translate(std::string_view document) {
    translation_.lines.clear();
    try {
      if (!otlp::translate_json(document, arrival(), translation_))
        throw RunError("it has no `resourceSpans`, `resourceLogs` or `resourceMetrics`");
    } catch (const RunError& error) {
      return fmt::format("not OTLP's JSON: {}", error.what());
    }
    lines_.append(translation_.lines);
    return {};
  }

  TextBuffer lines_;
  std::unique_ptr<RecordParser> line_parser_;
  JsonScanner scanner_;
  Translation translation_;
  std::int64_t first_line_ = 1;
};

Schema otlp_columns() {
  Schema columns;
  for (const char* name : {"signal", "service", "name", "trace_id", "span_id", "parent_id", "kind",
                           "status", "severity", "message"})
    columns.push_back({name, Type::string});
  columns.insert(columns.end(), {{"duration", Type::duration},
                                 {"value", Type::real},
                                 {"series", Type::string},
                                 {"attributes", Type::json},
                                 {"resource", Type::json},
                                 {"scope", Type::string},
                                 {"events", Type::json}});
  return columns;
}

FormatReader read_otlp(sql::Declaration& declared, std::span<const std::string> files) {
  for (const std::string& attribute : add_own_columns(declared, otlp_columns())) {
    if (std::ranges::count(declared.paths, attribute, &std::pair<std::string, sql::Name>::first) ==
        0)
      declared.paths.emplace_back(
          attribute, sql::Name{"$.attributes" + path_to_member(attribute), declared.name.at});
  }
  FormatReader reader = find_built_in_format("jsonl")->read(declared, files);
  reader.make_parser = [lines = reader.make_parser](TextBuffer& buffer, FieldMap& fields) {
    return std::make_unique<OtlpParser>(buffer, fields, lines);
  };
  reader.make_document_parser = reader.make_parser;
  reader.framing = Framing::own;
  reader.has_optional_columns = true;
  return reader;
}

}  // namespace

// An SDK sends a span up to 5 s after its end.
Format otlp_format() {
  return {.name = "otlp", .read = read_otlp, .suits_any_place = true, .usual_delay = "30s"};
}

}  // namespace whilst
