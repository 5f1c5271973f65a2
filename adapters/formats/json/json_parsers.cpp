#include "adapters/formats/json/json_parsers.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <whilst/error.hpp>

#include "adapters/formats/json/json_block.hpp"
#include "adapters/formats/json/json_fault.hpp"
#include "adapters/formats/json/json_record.hpp"
#include "adapters/formats/json/json_rows.hpp"
#include "engine/text/wording.hpp"

namespace whilst {
namespace {

/// What the two formats share: making a record of a row's text and its parents' fields.
class RowParser : public RecordParser {
 public:
  RowParser(TextBuffer& buffer, FieldMap& fields, JsonOptions options)
      : RecordParser(buffer, fields),
        options_(std::move(options)),
        values_(options_.layout),
        rows_(options_.layout, values_),
        objects_(fields),
        strings_(options_.layout.columns().size() + 1) {
    for (const JsonLayout::Column& column : options_.layout.columns()) fields.reserve(column.name);
  }

  std::vector<std::string> remarks() const override {
    if (!rows_.path_missed()) return {};
    return {"the path in `rows` leads to nothing, so it has no rows"};
  }

 protected:
  const JsonOptions& options() const { return options_; }
  JsonRows& rows() { return rows_; }
  const JsonRows& rows() const { return rows_; }

  /// Unless `takes_any`, a row must be an object.
  void read_row(std::string_view row, bool takes_any, TextRecord& record) {
    const bool is_object = row.starts_with('{') || !takes_any;
    if (is_object) {
      objects_.read(row, record);
    } else {
      record.cells.assign(fields().names().size(), Cell());
    }
    const std::size_t depth = options_.layout.steps().size();
    const PathTree& tree = options_.layout.tree_at(depth);
    if (!record.problem.empty()) return;
    if (!is_object || !tree.empty()) {
      if (!canonicalize(row, record)) return;
      if (!is_object) set(fields().find("value").slot, canonical_, strings_.back(), record);
      values_.clear(depth);
      values_.read(tree, canonical_);
    }
    for (std::size_t i = 0; i < options_.layout.columns().size(); ++i) {
      if (!values_[i].empty())
        set(fields().find_reserved(options_.layout.columns()[i].name).slot, values_[i], strings_[i],
            record);
    }
  }

  /// Sets `canonical`, or else the record's problem.
  bool canonicalize(std::string_view json, TextRecord& record) {
    const std::string_view problem = canonicalize_json(json, canonical_);
    if (!problem.empty())
      record.problem = is_utf8(json) ? fmt::format("the record {}", problem)
                                     : fmt::format("the record is {}", kNotUtf8);
    return problem.empty();
  }
  const std::string& canonical() const { return canonical_; }

 private:
  void set(std::size_t slot, std::string_view json, std::string& storage, TextRecord& record) {
    if (slot == FieldMap::kUnwanted) return;
    record.cells.resize(fields().names().size());
    record.cells[slot] = cell_of_json(json, storage);
  }

  JsonOptions options_;
  PathValues values_;
  JsonRows rows_;
  JsonObjectReader objects_;
  std::string canonical_;
  std::vector<std::string> strings_;  // For each column with a path, and for `value`.
};

class JsonParser : public RowParser {
 public:
  using RowParser::RowParser;

 protected:
  std::size_t most_held() const override {
    return rows().is_looking_ahead() ? SIZE_MAX : kMaxRecordBytes;
  }

  bool parse(TextRecord& record) override {
    const std::optional<std::string_view> row = next_row();
    if (!row) return false;
    record.line = line() - std::ranges::count(*row, '\n');
    record.text = *row;
    read_row(*row, options().takes_values, record);
    if (!record.problem.empty() && record.line != line())
      record.line += lines_before_json_fault(*row);
    return true;
  }

 private:
  /// Counts the lines that are passed, also up to an error.
  std::optional<std::string_view> next_row() {
    const std::string_view before = buffer().unread();
    const auto count_lines = [&] {
      consume(0,
              std::ranges::count(before.substr(0, before.size() - buffer().unread().size()), '\n'));
    };
    try {
      const std::optional<std::string_view> row = rows().next(buffer());
      count_lines();
      return row;
    } catch (const RunError&) {
      count_lines();
      throw;
    }
  }
};

class JsonlParser : public JsonParser {
 public:
  using JsonParser::JsonParser;

  std::unique_ptr<RecordParser> fork(TextBuffer& buffer, FieldMap& fields) const override {
    if (!has_row_on_each_line()) return nullptr;
    auto other = std::make_unique<JsonlParser>(buffer, fields, options());
    other->go_on_from(*this);
    other->is_whole_array_ = false;
    return other;
  }

 private:
  bool has_row_on_each_line() const {
    return is_whole_array_ == false && !options().has_rows && has_line_feeds();
  }

  /// Nothing if it is too soon to say.
  std::optional<bool> begins_with_array_of_objects() const {
    if (takes_lines_alone()) return false;
    const std::string_view text = buffer().unread();
    const std::size_t first = text.find_first_not_of(" \t\r\n");
    if (first != std::string_view::npos && text[first] != '[') return false;
    const std::size_t second = text.find_first_not_of(" \t\r\n", text.find('[') + 1);
    if (second == std::string_view::npos)
      return buffer().ended() ? std::optional(false) : std::nullopt;
    return text[second] == '{' || text[second] == ']';
  }

  bool parse(TextRecord& record) override {
    if (!is_whole_array_) is_whole_array_ = begins_with_array_of_objects();
    if (!is_whole_array_) return false;
    if (*is_whole_array_) return JsonParser::parse(record);
    if (options().has_rows) return parse_nested(record);
    if (!take_line(record)) return false;
    read_row(trim(record.text), !options().layout.columns().empty(), record);
    return true;
  }

  bool parse_block(const RecordBlock::Start& start, RecordBlock& block) override {
    if (!has_row_on_each_line() || !options().layout.columns().empty()) return false;
    blocks_.read(start, block);
    return true;
  }

  bool parse_nested(TextRecord& record) {
    for (;;) {
      if (const std::optional<std::string_view> row = rows().next(document_)) {
        record.line = line() - 1;
        record.text = *row;
        read_row(*row, options().takes_values, record);
        return true;
      }
      if (!take_line(record)) return false;
      if (!canonicalize(record.text, record) || record.text.size() > kMaxRecordBytes) return true;
      document_.assign(canonical());
    }
  }

  std::optional<bool> is_whole_array_;
  TextBuffer document_;
  JsonBlockReader blocks_{fields()};
};

}  // namespace

std::unique_ptr<RecordParser> make_jsonl_parser(TextBuffer& buffer, FieldMap& fields,
                                                JsonOptions options) {
  return std::make_unique<JsonlParser>(buffer, fields, std::move(options));
}

std::unique_ptr<RecordParser> make_json_parser(TextBuffer& buffer, FieldMap& fields,
                                               JsonOptions options) {
  return std::make_unique<JsonParser>(buffer, fields, std::move(options));
}

}  // namespace whilst
