// InfluxDB's line protocol: `measurement,tag=text field=1.5,other="text" 1700000000000000000`.

#include <fmt/core.h>

#include <cmath>

#include "adapters/formats/format.hpp"
#include "adapters/formats/records/field_line_parser.hpp"
#include "engine/text/json.hpp"
#include "engine/text/times.hpp"

namespace whilst {
namespace {

/// Senders choose its unit, and do not always say which. Since 1973, its size has told.
std::optional<Time> time_of_stamp(std::string_view text) {
  std::optional<std::int64_t> count = parse_integer(text);
  for (int i = 0; count && i < 3 && *count > 0 && *count < 100'000'000'000'000'000; ++i) {
    if (__builtin_mul_overflow(*count, 1000, &*count)) return std::nullopt;
  }
  return count;
}

class InfluxParser : public FieldLineParser {
 public:
  using FieldLineParser::FieldLineParser;

 private:
  bool has_comments() const override { return true; }

  std::string_view read_line(std::string_view line) override {
    rest_ = line;
    pairs_.clear();
    const std::string_view measurement = take_word(", ");
    std::string tags;
    while (take(',')) {
      const std::string_view key = take_word("=, ");
      if (key.empty() || !take('=')) return "a tag is written `key=value`";
      add_member(tags, key,
                 pairs_.emplace_back(key, Cell{Cell::Kind::string, take_word(", ")}).second);
    }
    const std::string_view series = line.substr(0, line.size() - rest_.size());
    rest_ = trim(rest_);
    std::string values;
    do {
      const std::string_view key = take_word("=, ");
      const std::optional<Cell> value = !key.empty() && take('=') ? take_value() : std::nullopt;
      if (!value)
        return R"(expected a field after the tags, such as `load=0.5`, `count=3i` or `state="up"`)";
      add_member(values, key, pairs_.emplace_back(key, *value).second);
    } while (take(','));
    if (!read_time(line)) return "the fields are followed by something other than a timestamp";
    put_text("measurement", measurement);
    put_text("series", series);
    put("tags", {Cell::Kind::nested, keep(closed(std::move(tags)))});
    put("fields", {Cell::Kind::nested, keep(closed(std::move(values)))});
    for (const auto& [key, value] : pairs_) put(key, value);
    return {};
  }

  bool read_time(std::string_view line) {
    const std::optional<Time> time = time_of_stamp(trim(rest_));
    if (time) put_time(*time);
    if (rest_.empty() && arrival()) put_arrival(*arrival(), fmt::format("{} {}", line, *arrival()));
    return time || rest_.empty();
  }

  bool take(char c) {
    const bool is_there = rest_.starts_with(c);
    rest_.remove_prefix(is_there ? 1 : 0);
    return is_there;
  }

  /// Up to one of the `ends`. A backslash before one of the `escaped` stands for that.
  std::string_view take_word(std::string_view ends, std::string_view escaped = ",= ") {
    std::string word;
    for (; !rest_.empty() && ends.find(rest_[0]) == std::string_view::npos;
         rest_.remove_prefix(1)) {
      if (rest_[0] == '\\' && rest_.find_first_of(escaped, 1) == 1) rest_.remove_prefix(1);
      word += rest_[0];
    }
    return keep(std::move(word));
  }

  std::optional<Cell> take_value() {
    if (take('"')) {
      const std::string_view text = take_word("\"", "\"\\");
      return take('"') ? std::optional(Cell{Cell::Kind::string, text}) : std::nullopt;
    }
    std::string_view text = take_word(", ");
    for (const std::string_view truth : {"true", "false"}) {
      if (same_name(text, truth) || same_name(text, truth.substr(0, 1)))
        return Cell{Cell::Kind::boolean, truth};
    }
    if (text.ends_with('i') || text.ends_with('u')) text.remove_suffix(1);
    if (is_json_number(text)) return Cell{Cell::Kind::number, text};
    const std::optional<double> real = parse_real(text);
    if (!real || !std::isfinite(*real)) return std::nullopt;
    return Cell{Cell::Kind::number, keep(written(write_real, *real))};
  }

  std::string_view rest_;
  std::vector<std::pair<std::string_view, Cell>> pairs_;
};

FormatReader read_influx(sql::Declaration& declared, std::span<const std::string> files) {
  if (declared.columns || files.empty()) {
    add_own_columns(declared, {{"measurement", Type::string},
                               {"series", Type::string},
                               {"tags", Type::json},
                               {"fields", Type::json}});
  }
  return line_reader(declared, files, [](TextBuffer& buffer, FieldMap& fields) {
    return std::make_unique<InfluxParser>(buffer, fields);
  });
}

}  // namespace

// Telegraf sends what it has gathered every 10 s.
Format influx_format() {
  return {.name = "influx", .read = read_influx, .suits_any_place = true, .usual_delay = "20s"};
}

}  // namespace whilst
