#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <whilst/error.hpp>

#include "adapters/formats/csv/csv_row.hpp"
#include "adapters/formats/csv/csv_start.hpp"
#include "engine/text/json.hpp"
#include "engine/text/wording.hpp"

namespace whilst {
namespace {

class CsvParser : public RecordParser {
 public:
  CsvParser(TextBuffer& buffer, FieldMap& fields, CsvOptions options)
      : RecordParser(buffer, fields), options_(std::move(options)) {}

  std::optional<std::vector<std::string>> header() const override {
    return row_ ? std::optional(names_) : std::nullopt;
  }
  std::string remark() const override { return remark_; }

 private:
  bool parse(TextRecord& record) override {
    if (!row_ && !(skip_lines() && find_header())) return false;
    for (;;) {
      skip_split_line_end();
      if (!row_->read(buffer().unread(), buffer().ended())) return false;
      record.line = line();
      take(*row_);
      if (!row_->problem().empty() || !is_empty(*row_)) break;
    }
    record.text = row_->text();
    record.problem = row_->problem();
    if (record.problem.empty()) fill(record);
    return true;
  }

  bool parse_block(const RecordBlock::Start& start, RecordBlock& block) override {
    if (!has_filled_ || padded_ || options_.null || after_carriage_return_) return false;
    block.split(start, names_.size(), row_->delimiter(), '"');
    block.end_at(first_blank_row(block));
    const auto read = [](std::string_view text, Cell& cell) {
      cell = {text.empty() ? Cell::Kind::no_value : Cell::Kind::text, text};
      return true;
    };
    for (const auto& [position, slot] : slots_) block.add_field(slot, block.pieces(position), read);
    return true;
  }

  std::size_t first_blank_row(const RecordBlock& block) const {
    const auto is_blank = [&](std::size_t row) {
      for (std::size_t position = 0; position < names_.size(); ++position) {
        const std::string_view text = block.pieces(position)[row];
        if (!text.empty() && (text[0] > ' ' || !trim(text).empty())) return false;
      }
      return true;
    };
    std::size_t row = 0;
    while (row < block.rows() && !is_blank(row)) ++row;
    return row;
  }

  /// In a file of one column, `""` is a value.
  bool is_empty(const CsvRow& row) const {
    return row.width() == 0 && (names_.size() != 1 || row.text() != "\"\"");
  }

  void take(const CsvRow& row) {
    after_carriage_return_ = buffer().unread()[row.bytes() - 1] == '\r';
    consume(row.bytes(), row.lines());
  }

  /// A CRLF may arrive in two pieces.
  void skip_split_line_end() {
    if (!after_carriage_return_ || buffer().unread().empty()) return;
    after_carriage_return_ = false;
    if (buffer().unread().starts_with('\n')) consume(1, 0);
  }

  bool skip_lines() {
    for (skip_split_line_end(); options_.skip > 0; --options_.skip, skip_split_line_end()) {
      const std::size_t end = buffer().unread().find_first_of("\r\n");
      if (end == std::string_view::npos) {
        if (buffer().ended()) consume(buffer().unread().size(), 0);
        return false;
      }
      after_carriage_return_ = buffer().unread()[end] == '\r';
      consume(end + 1, 1);
    }
    return true;
  }

  bool find_header() {
    const std::optional<CsvStart> start =
        find_csv_start(buffer().unread(), buffer().ended(), options_);
    if (!start) return false;
    if (!start->title.empty()) {
      remark_ = fmt::format(
          "line {}, {}, is taken for a title above the header; if it is none, set `skip` to 0",
          line() + start->title_line, quote(start->title));
    }
    consume(start->bytes, start->lines);
    CsvRow row(start->delimiter);
    if (!row.read(buffer().unread(), buffer().ended())) return false;
    header_line_ = line();
    use_header(row);
    return true;
  }

  void use_header(const CsvRow& row) {
    if (options_.header && !row.problem().empty()) {
      throw RunError(fmt::format("in the header, {}", row.problem()));
    }
    if (options_.header && !is_utf8(row.text()))
      throw RunError(fmt::format("the header is {}", kNotUtf8));
    const std::size_t width =
        options_.header ? row.width() : std::max(row.fields().size(), options_.names.size());
    std::set<std::string> taken;
    for (std::size_t i = 0; i < width; ++i) {
      std::string name = i < options_.names.size() ? options_.names[i] : "";
      if (options_.header) name = trim(row.fields()[i].text);
      if (name.empty()) name = fmt::format("column{}", i + 1);
      while (!taken.insert(name).second) name += fmt::format("_{}", i + 1);
      names_.push_back(std::move(name));
    }
    map_names();
    // Where the header has a space after each delimiter, so have the rows.
    padded_ = options_.header && width > 1 &&
              std::ranges::all_of(std::span(row.fields()).subspan(1, width - 1),
                                  [](const Cell& cell) { return cell.text.starts_with(' '); });
    row_.emplace(row.delimiter());
    if (options_.header) take(row);
  }

  void map_names() {
    std::vector<FieldMap::Match> matches;
    std::set<std::size_t> exact;
    for (const std::string& name : names_) {
      matches.push_back(fields().find(name));
      if (matches.back().exact) exact.insert(matches.back().slot);
    }
    for (std::size_t i = 0; i < matches.size(); ++i) {
      const auto [slot, is_exact] = matches[i];
      if (slot == FieldMap::kUnwanted || (!is_exact && exact.contains(slot))) continue;
      // Of several spellings, the last wins.
      std::erase_if(slots_, [&](const auto& earlier) { return earlier.second == matches[i].slot; });
      slots_.emplace_back(i, slot);
    }
  }

  void fill(TextRecord& record) {
    const std::vector<Cell>& cells = row_->fields();
    if (cells.size() < names_.size() ||
        (cells.size() > names_.size() && row_->width() > names_.size())) {
      record.problem =
          fmt::format("the row has {}, but {} {}", count_of(cells.size(), "field"),
                      options_.header ? "the header has" : "there should be", names_.size());
      if (options_.header && !has_filled_)
        record.problem += fmt::format("; if line {} is not the header, set `skip`", header_line_);
      return;
    }
    has_filled_ = true;
    // The slots that no field fills stay missing from one record to the next.
    record.cells.resize(fields().names().size());
    for (const auto& [position, slot] : slots_) {
      Cell cell = cells[position];
      if ((padded_ || options_.null) && !cell.quoted) {
        if (padded_) cell.text = trim(cell.text);
        if (cell.text.empty() || cell.text == options_.null) cell = {Cell::Kind::no_value};
      }
      record.cells[slot] = cell;
    }
  }

  CsvOptions options_;
  std::optional<CsvRow> row_;  // Once the delimiter is known.
  std::vector<std::string> names_;
  std::vector<std::pair<std::size_t, std::size_t>> slots_;  // By each wanted field's position.
  std::int64_t header_line_ = 0;
  bool has_filled_ = false;
  bool padded_ = false;
  bool after_carriage_return_ = false;
  std::string remark_;
};

}  // namespace

std::unique_ptr<RecordParser> make_csv_parser(TextBuffer& buffer, FieldMap& fields,
                                              CsvOptions options) {
  return std::make_unique<CsvParser>(buffer, fields, std::move(options));
}

}  // namespace whilst
