// Lines of `key=value`, as Go's loggers write them.

#include <fmt/core.h>

#include "adapters/formats/format.hpp"
#include "adapters/formats/records/field_line_parser.hpp"
#include "engine/text/json.hpp"
#include "engine/text/times.hpp"

namespace whilst {
namespace {

class LogfmtParser : public FieldLineParser {
 public:
  using FieldLineParser::FieldLineParser;

 private:
  std::string_view read_line(std::string_view line) override {
    constexpr std::array<std::string_view, 5> kTimeKeys = {"time", "ts", "timestamp", "t",
                                                           "@timestamp"};
    std::string all;
    std::optional<Cell> time;
    bool has_pair = false;
    pairs_.clear();
    for (std::string_view rest = line; !rest.empty(); rest = trim(rest)) {
      const std::string_view key = rest.substr(0, rest.find_first_of("= \t"));
      rest.remove_prefix(key.size());
      has_pair |= rest.starts_with('=') && !key.empty();
      const std::optional<Cell> value = take_value(rest);
      if (!value) return "a quote is not closed";
      if (key.empty()) continue;
      add_member(all, key, pairs_.emplace_back(key, *value).second);
      if (!time && std::ranges::count(kTimeKeys, key) > 0) time = value;
    }
    if (!has_pair) return "the line has no `key=value`";
    if (time) put("time", *time);
    if (!time && arrival())
      put_arrival(*arrival(),
                  fmt::format("time={} {}", written(write_timestamp, *arrival()), line));
    const std::string_view object = keep(closed(std::move(all)));
    std::erase_if(pairs_, [](const auto& pair) { return pair.first == "fields"; });
    for (const auto& [key, value] : pairs_) put(key, value);
    for (const char* usual : {"level", "msg"}) put_text(usual, "");
    put("fields", {Cell::Kind::nested, object});
    return {};
  }

  /// From after the key. One that stands alone is true.
  std::optional<Cell> take_value(std::string_view& rest) {
    if (!rest.starts_with('=')) return Cell{Cell::Kind::boolean, "true"};
    rest.remove_prefix(1);
    if (!rest.starts_with('"')) {
      const std::string_view text = rest.substr(0, rest.find_first_of(" \t"));
      rest.remove_prefix(text.size());
      return Cell{text.empty() ? Cell::Kind::no_value : Cell::Kind::text, text};
    }
    const std::optional<std::size_t> length = JsonScanner().length(rest);
    if (!length) return std::nullopt;
    const std::string_view quoted = rest.substr(0, *length);
    rest.remove_prefix(*length);
    // Go has escapes that JSON lacks, and such a value stays as it was written.
    std::string json;
    const bool is_json =
        quoted.find('\\') != std::string_view::npos && canonicalize_json(quoted, json).empty();
    return Cell{Cell::Kind::text,
                is_json ? keep(json_unquoted(json)) : quoted.substr(1, quoted.size() - 2), true};
  }

  std::vector<std::pair<std::string_view, Cell>> pairs_;
};

FormatReader read_logfmt(sql::Declaration& declared, std::span<const std::string> files) {
  if (declared.columns || files.empty())
    add_own_columns(declared,
                    {{"level", Type::string}, {"msg", Type::string}, {"fields", Type::json}});
  // In a file too, a key such as `start` is no more than a key.
  return line_reader(declared, {}, [](TextBuffer& buffer, FieldMap& fields) {
    return std::make_unique<LogfmtParser>(buffer, fields);
  });
}

}  // namespace

Format logfmt_format() {
  return {.name = "logfmt", .read = read_logfmt, .suits_any_place = true, .usual_delay = "5s"};
}

}  // namespace whilst
