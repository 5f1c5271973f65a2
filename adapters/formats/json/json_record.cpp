#include "adapters/formats/json/json_record.hpp"

#include <fmt/core.h>
#include <simdjson.h>

#include "adapters/formats/json/json_members.hpp"
#include "engine/text/json.hpp"
#include "engine/text/wording.hpp"

namespace whilst {
namespace {

namespace json = simdjson::ondemand;

static_assert(TextBuffer::kPadding >= simdjson::SIMDJSON_PADDING);

std::string_view strip(std::string_view text) {
  const auto blank = [](char c) { return c == ' ' || c == '\t' || c == '\r' || c == '\n'; };
  while (!text.empty() && blank(text.front())) text.remove_prefix(1);
  while (!text.empty() && blank(text.back())) text.remove_suffix(1);
  return text;
}

simdjson::error_code read_cell(json::value value, Cell& cell) {
  const std::string_view token = strip(value.raw_json_token());
  if (token.starts_with('"')) {
    cell = {Cell::Kind::string};
    return value.get_string().get(cell.text);
  }
  if (token.starts_with('{') || token.starts_with('[')) {
    cell = {Cell::Kind::nested};
    const simdjson::error_code error = simdjson::to_json_string(value).get(cell.text);
    cell.text = cell.text.substr(0, cell.text.find_last_of("]}") + 1);
    return error;
  }
  return read_json_scalar(token, cell) ? simdjson::SUCCESS : simdjson::NUMBER_ERROR;
}

/// A log's line may have a comma or two, but it has more spaces.
bool looks_delimited(std::string_view line) {
  const auto delimiters = std::ranges::count_if(
      line, [](char c) { return c == ',' || c == ';' || c == '\t' || c == '|'; });
  return delimiters > 0 && std::ranges::count(line, ' ') <= 2 * delimiters;
}

std::string describe(simdjson::error_code error, std::string_view line) {
  if (error == simdjson::UTF8_ERROR) return fmt::format("the record is {}", kNotUtf8);
  if (line.starts_with('['))
    return "a JSON array, where one object a line is expected; to read its elements, set `format` "
           "to 'json'";
  if (!line.starts_with('{')) {
    return fmt::format("{} is not a JSON object; {}", quote(line),
                       looks_delimited(line) ? "for delimited text, set `format` to 'csv'"
                                             : "for lines of text, set `format` to 'lines'");
  }
  if (!line.ends_with('}') || error == simdjson::UNCLOSED_STRING) {
    return "not valid JSON: the line ends before its object does; if objects span lines, set "
           "`format` to 'json'";
  }
  if (error == simdjson::NUMBER_ERROR) {
    return "not valid JSON: a value is not a string, a number, true, false or null";
  }
  if (error == simdjson::TRAILING_CONTENT)
    return "not valid JSON: more follows the object on its line";
  if (error == simdjson::STRING_ERROR || error == simdjson::UNESCAPED_CHARS) {
    return "not valid JSON: a string has a control character or a wrong escape";
  }
  return "not valid JSON: a comma, colon, quote or brace is missing or out of place";
}

}  // namespace

class JsonObjectReader::Parser {
 public:
  explicit Parser(FieldMap& fields) : members_(fields) {}

  simdjson::error_code read_mending(std::string_view text, std::vector<Cell>& cells) {
    const simdjson::error_code error = read_object(text, cells);
    if (error != simdjson::STRING_ERROR) return error;
    mended_.assign(text).append(TextBuffer::kPadding, ' ');
    mend_surrogates(mended_);
    return read_object({mended_.data(), text.size()}, cells);
  }

 private:
  simdjson::error_code read_object(std::string_view text, std::vector<Cell>& cells) {
    if (members_.read_if_usual(text, cells)) return simdjson::SUCCESS;
    members_.begin(cells);
    json::document document;
    json::object object;
    auto error =
        parser_.iterate(text.data(), text.size(), text.size() + TextBuffer::kPadding).get(document);
    if (error == simdjson::SUCCESS) error = document.get_object().get(object);
    if (error != simdjson::SUCCESS) return error;
    std::size_t position = 0;
    for (auto member : object) {
      json::field field;
      error = std::move(member).get(field);
      if (error == simdjson::SUCCESS) error = read_field(field, position++, cells);
      if (error != simdjson::SUCCESS) return error;
    }
    const bool at_end = document.current_location().error() == simdjson::OUT_OF_BOUNDS;
    return at_end ? simdjson::SUCCESS : simdjson::TRAILING_CONTENT;
  }

  simdjson::error_code read_field(json::field& field, std::size_t position,
                                  std::vector<Cell>& cells) {
    std::string_view name;
    if (const auto error = field.unescaped_key().get(name)) return error;
    Cell* cell = members_.cell_of(name, position, cells);
    return cell == nullptr ? simdjson::SUCCESS : read_cell(field.value(), *cell);
  }

  JsonMembers members_;
  json::parser parser_;
  std::string mended_;
};

JsonObjectReader::JsonObjectReader(FieldMap& fields) : parser_(std::make_unique<Parser>(fields)) {}
JsonObjectReader::~JsonObjectReader() = default;

void JsonObjectReader::read(std::string_view text, TextRecord& record) {
  const std::string_view object = strip(text);
  if (const auto error = parser_->read_mending(object, record.cells))
    record.problem = describe(error, object);
}

}  // namespace whilst
