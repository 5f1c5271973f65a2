// The one file that includes simdjson, which is slow to compile.

#include <fmt/core.h>
#include <simdjson.h>

#include <algorithm>

#include "adapters/formats/record_parser.hpp"
#include "adapters/formats/utf8.hpp"
#include "engine/text/wording.hpp"

namespace whilst {
namespace {

namespace json = simdjson::ondemand;

static_assert(TextBuffer::kPadding >= simdjson::SIMDJSON_PADDING);

std::string_view strip(std::string_view text) {
  const auto blank = [](char c) { return c == ' ' || c == '\t' || c == '\r'; };
  while (!text.empty() && blank(text.front())) text.remove_prefix(1);
  while (!text.empty() && blank(text.back())) text.remove_suffix(1);
  return text;
}

/// JSON's grammar. simdjson checks a number only when it converts it, and times need their digits.
bool is_json_number(std::string_view text) {
  const char* at = text.data();
  const char* const end = at + text.size();
  const auto take = [&](char c) {
    const bool found = at != end && *at == c;
    if (found) ++at;
    return found;
  };
  const auto digits = [&] {
    const char* const first = at;
    while (at != end && is_digit(*at)) ++at;
    return at != first;
  };
  take('-');
  if (!take('0') && !digits()) return false;
  if (take('.') && !digits()) return false;
  if (take('e') || take('E')) {
    if (!take('+')) take('-');
    if (!digits()) return false;
  }
  return at == end;
}

simdjson::error_code read_cell(json::value value, Cell& cell) {
  const std::string_view token = strip(value.raw_json_token());
  if (token.starts_with('"')) {
    cell.kind = Cell::Kind::string;
    return value.get_string().get(cell.text);
  }
  if (token.starts_with('{') || token.starts_with('[')) {
    cell.kind = Cell::Kind::nested;
    const simdjson::error_code error = simdjson::to_json_string(value).get(cell.text);
    cell.text = cell.text.substr(0, cell.text.find_last_of("]}") + 1);
    return error;
  }
  if (is_json_number(token)) {
    cell = {Cell::Kind::number, token};
  } else if (token == "null") {
    cell = {Cell::Kind::no_value};
  } else if (token == "true" || token == "false") {
    cell = {Cell::Kind::boolean, token};
  } else {
    return simdjson::NUMBER_ERROR;
  }
  return simdjson::SUCCESS;
}

std::string describe(simdjson::error_code error, std::string_view line) {
  if (error == simdjson::UTF8_ERROR) return "the line is not UTF-8 text";
  if (line.starts_with('['))
    return "a JSON array, where one object a line is expected (JSON Lines)";
  if (!line.starts_with('{')) {
    return fmt::format("{} is not a JSON object; for delimited text, set `format` to 'csv'",
                       quote(line));
  }
  if (!line.ends_with('}') || error == simdjson::UNCLOSED_STRING) {
    return "not valid JSON: the line ends before its object does";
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

class JsonlParser : public RecordParser {
 public:
  using RecordParser::RecordParser;

 private:
  struct Key {
    std::string name;
    FieldMap::Match match;
  };

  bool parse(TextRecord& record) override {
    for (;;) {
      const std::string_view rest = buffer().unread();
      const std::size_t newline = rest.find('\n');
      if (rest.empty() || (newline == std::string_view::npos && !buffer().ended())) return false;
      record.line = line();
      record.text = rest.substr(0, newline);
      consume(std::min(record.text.size() + 1, rest.size()), 1);
      if (record.text.ends_with('\r')) record.text.remove_suffix(1);
      const std::string_view object = strip(record.text);
      if (object.empty()) continue;
      if (const auto error = read_object(object, record.cells))
        record.problem = describe(error, object);
      return true;
    }
  }

  simdjson::error_code read_object(std::string_view text, std::vector<Cell>& cells) {
    cells.assign(fields().names().size(), Cell());
    set_exactly_.assign(cells.size(), 0);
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
    const auto [slot, exact] = match(name, position);
    if (slot == FieldMap::kUnwanted) return simdjson::SUCCESS;
    if (slot >= cells.size()) {
      cells.resize(slot + 1);
      set_exactly_.resize(slot + 1);
    }
    if (!exact && set_exactly_[slot] != 0) return simdjson::SUCCESS;
    set_exactly_[slot] = exact ? 1 : 0;
    return read_cell(field.value(), cells[slot]);
  }

  /// Most records have the keys of the one before, in the same order.
  FieldMap::Match match(std::string_view name, std::size_t position) {
    if (position == last_keys_.size())
      last_keys_.push_back({std::string(name), fields().find(name)});
    Key& key = last_keys_[position];
    if (key.name != name) key = {std::string(name), fields().find(name)};
    return key.match;
  }

  json::parser parser_;
  std::vector<Key> last_keys_;
  std::vector<std::uint8_t> set_exactly_;
};

}  // namespace

bool is_utf8(std::string_view text) {
  const bool ascii =
      std::ranges::all_of(text, [](char c) { return static_cast<signed char>(c) >= 0; });
  return ascii || simdjson::validate_utf8(text.data(), text.size());
}

std::unique_ptr<RecordParser> make_jsonl_parser(TextBuffer& buffer, FieldMap& fields) {
  return std::make_unique<JsonlParser>(buffer, fields);
}

}  // namespace whilst
