#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <whilst/error.hpp>

#include "adapters/formats/csv/csv.hpp"
#include "adapters/formats/csv/csv_block.hpp"
#include "adapters/formats/csv/csv_row.hpp"
#include "adapters/formats/csv/csv_start.hpp"
#include "adapters/formats/csv/formulas.hpp"
#include "adapters/formats/values/spellings.hpp"
#include "engine/text/json.hpp"
#include "engine/text/wording.hpp"
#include "engine/vector/kernels.hpp"

namespace whilst {
namespace {

bool is_row_of_totals(const CsvRow& row) {
  const auto first =
      std::ranges::find_if(row.fields(), [](const Cell& cell) { return !cell.text.empty(); });
  return first != row.fields().end() && row.fields().size() > 1 && !is_digit(first->text[0]) &&
         is_total_word(first->text);
}

class CsvParser : public RecordParser {
 public:
  CsvParser(TextBuffer& buffer, FieldMap& fields, CsvOptions options)
      : RecordParser(buffer, fields), options_(std::move(options)) {}

  std::optional<std::vector<std::string>> header() const override {
    return row_ ? std::optional(names_) : std::nullopt;
  }
  std::optional<char> delimiter() const override {
    return row_ && names_.size() > 1 ? std::optional(row_->delimiter()) : std::nullopt;
  }
  std::vector<std::string> remarks() const override {
    std::vector<std::string> all = remarks_;
    if (totals_line_ == 0 || !buffer().ended() || !buffer().unread().empty()) return all;
    all.push_back(fmt::format(
        "its last row, line {}, is called Total, and is read as data; to leave it out, set "
        "`skip_totals` to true",
        totals_line_));
    return all;
  }

  std::unique_ptr<RecordParser> fork(TextBuffer& buffer, FieldMap& fields) const override {
    if (!is_between_rows()) return nullptr;
    auto copy = std::make_unique<CsvParser>(*this);
    copy->move_to(buffer, fields);
    copy->remarks_.clear();
    return copy;
  }
  bool has_news() const override { return !remarks_.empty() || !is_between_rows(); }

  /// A line's end is within a field if an odd number of quotes stand before it.
  std::size_t whole_records_in(std::string_view text) const override {
    const std::size_t lines = RecordParser::whole_records_in(text);
    std::size_t quotes = kernels::count_byte(text.substr(0, lines), '"');
    std::size_t end = lines;
    while (end > lines / 2 && (quotes % 2 == 1 || text[end - 1] != '\n'))
      quotes -= static_cast<std::size_t>(text[--end] == '"');
    return end > lines / 2 ? end : lines;
  }

 private:
  bool parse(TextRecord& record) override {
    if (!row_) {
      if (!skip_lines() || !find_header(record)) return false;
      if (!row_) return true;
    }
    for (;;) {
      skip_split_line_end();
      const EmptyLines empty(buffer().unread());
      consume(empty.bytes, empty.count);
      if (!row_->read(buffer().unread(), buffer().ended())) return false;
      record.line = line();
      take(*row_);
      if (is_comment(*row_)) {
        note_comment(record.line, row_->text());
      } else if (!row_->problem().empty() ||
                 !(is_empty(*row_) || (options_.skips_totals && is_row_of_totals(*row_)))) {
        break;
      }
    }
    totals_line_ = is_row_of_totals(*row_) ? record.line : 0;
    record.text = row_->text();
    record.problem = row_->problem();
    if (record.problem.empty()) fill(record);
    return true;
  }

  bool parse_block(const RecordBlock::Start& start, RecordBlock& block) override {
    if (!is_between_rows() || options_.skips_totals || is_digit(row_->delimiter())) return false;
    CsvColumns columns{row_->delimiter(),
                       std::vector(std::max(names_.size(), header_fields_), FieldMap::kUnwanted),
                       names_.size(), padded_, options_.null};
    for (const auto& [position, slot] : slots_) columns.slots[position] = slot;
    read_csv_block(columns, start, block);
    if (block.rows() > 0 && row_->read(block.text(block.rows() - 1), true) &&
        is_row_of_totals(*row_))
      block.end_at(block.rows() - 1);
    return true;
  }

  /// Whether nothing that it has read bears on the next row, but for the header.
  bool is_between_rows() const {
    return has_filled_ && !after_carriage_return_ && totals_line_ == 0;
  }

  bool fits(const CsvRow& row) const {
    return row.fields().size() >= named_ && row.width() <= std::max(names_.size(), header_fields_);
  }

  bool is_comment(const CsvRow& row) const {
    return !row.text().empty() && row.text().front() == '#' &&
           (!row.problem().empty() || !fits(row));
  }

  void note_comment(std::int64_t at, std::string_view text) {
    if (std::exchange(has_comments_, true)) return;
    remarks_.push_back(fmt::format(
        "line {}, {}, is skipped as a comment, and so is any other that begins with # and does not "
        "fit the table",
        at, quote(text)));
  }

  /// A field in quotes makes it a record, unless every field of the file has them.
  bool is_empty(const CsvRow& row) const {
    return row.width() == 0 && (quotes_all_ || std::ranges::none_of(row.fields(), &Cell::quoted));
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

  /// It may instead make a bad record of a row that is no header.
  bool find_header(TextRecord& record) {
    const std::optional<CsvStart> start =
        find_csv_start(buffer().unread(), buffer().ended(), options_);
    if (!start) return false;
    if (!start->comment.text.empty())
      note_comment(line() + start->comment.line, start->comment.text);
    if (!start->title.text.empty()) {
      remarks_.push_back(fmt::format(
          "line {}, {}, is taken for a title, and line {} for the header; if that is wrong, set "
          "`skip`, which is 0 for no title",
          line() + start->title.line, quote(start->title.text), line() + start->lines));
    }
    consume(start->bytes, start->lines);
    CsvRow row(start->delimiter);
    if (!row.read(buffer().unread(), buffer().ended())) return false;
    header_line_ = line();
    if (!lacks_header(row)) {
      use_header(row);
      return true;
    }
    not_header_ = row.text();
    record.line = line();
    record.text = not_header_;
    record.problem = fmt::format(
        "a header must come first, and this row names none of the columns, such as {}; if there is "
        "none, set `header` to false",
        quote(options_.names[0]));
    take(row);
    return true;
  }

  /// A sender's text cannot be refused as a whole, as a file can.
  bool lacks_header(const CsvRow& row) const {
    const auto is_known = [&](const Cell& cell) {
      const std::string_view name = trim(unescaped(cell).text);
      const auto is_it = [&](const std::string& column) { return same_name(column, name); };
      return std::ranges::any_of(options_.names, is_it) ||
             fields().look_up(name).slot != FieldMap::kUnwanted;
    };
    return takes_lines_alone() && options_.header && !options_.names.empty() &&
           std::ranges::none_of(row.fields(), is_known);
  }

  void use_header(const CsvRow& row) {
    if (options_.header && !row.problem().empty()) {
      throw RunError(fmt::format("in the header, {}", row.problem()));
    }
    if (options_.header && !is_utf8(row.text()))
      throw RunError(fmt::format("the header is {}", kNotUtf8));
    const std::size_t width =
        options_.header ? row.width() : std::max(row.fields().size(), options_.names.size());
    for (std::size_t i = 0; i < width; ++i) {
      const std::string_view listed =
          i < options_.names.size() ? options_.names[i] : std::string_view();
      add_name(options_.header ? trim(unescaped(row.fields()[i]).text) : listed);
    }
    named_ = width;
    quotes_all_ = width > 1 && std::ranges::all_of(row.fields(), &Cell::quoted);
    header_fields_ = options_.header ? row.fields().size() : 0;
    map_names();
    // Where the header has a space after each delimiter, so have the rows.
    padded_ = options_.header && width > 1 &&
              std::ranges::all_of(std::span(row.fields()).subspan(1, width - 1),
                                  [](const Cell& cell) { return cell.text.starts_with(' '); });
    row_.emplace(row.delimiter());
    if (options_.header) take(row);
  }

  void add_name(std::string_view given) {
    const std::size_t number = names_.size() + 1;
    std::string name = given.empty() ? fmt::format("column{}", number) : std::string(given);
    while (!taken_.insert(name).second) name += fmt::format("_{}", number);
    names_.push_back(std::move(name));
  }

  /// A header may end in a delimiter, as its rows then do. The field counts once it has a value.
  void name_last_fields(std::int64_t at) {
    while (names_.size() < row_->width()) add_name("");
    map_names();
    remarks_.push_back(
        fmt::format("the header has no name for field {}, which line {} fills, so it is called {}",
                    names_.size(), at, quote(names_.back())));
  }

  Cell unescaped(const Cell& cell) const {
    if (!has_formula_escape(cell.text) || !options_.unescapes_formulas || !is_utf8(cell.text))
      return cell;
    return {Cell::Kind::string, cell.text.substr(1), true};
  }

  void map_names() {
    slots_.clear();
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

  std::string why_unfit(std::size_t count) const {
    std::string why =
        fmt::format("the row has {}, but {} {}", count_of(count, "field"),
                    options_.header ? "the header has" : "there should be", names_.size());
    const bool may_follow_preamble = !has_filled_ || (count > names_.size() && names_.size() <= 2);
    if (options_.header && may_follow_preamble)
      why += fmt::format("; if line {} is not the header, set `skip`", header_line_);
    return why;
  }

  void fill(TextRecord& record) {
    const std::vector<Cell>& cells = row_->fields();
    if (cells.size() != names_.size() && !fits(*row_)) {
      record.problem = why_unfit(cells.size());
      return;
    }
    if (cells.size() > names_.size() && row_->width() > names_.size())
      name_last_fields(record.line);
    has_filled_ = true;
    // The slots that no field fills stay missing from one record to the next.
    record.cells.resize(fields().names().size());
    for (const auto& [position, slot] : slots_) {
      Cell& cell = record.cells[slot];
      cell = position < cells.size() ? cells[position] : Cell{Cell::Kind::no_value};
      if (has_formula_escape(cell.text)) cell = unescaped(cell);
      if ((padded_ || options_.null) && !cell.quoted) {
        if (padded_) cell.text = trim(cell.text);
        if (cell.text.empty() || cell.text == options_.null) cell = {Cell::Kind::no_value};
      }
    }
  }

  CsvOptions options_;
  std::optional<CsvRow> row_;  // Once the delimiter is known.
  std::vector<std::string> names_;
  std::vector<std::pair<std::size_t, std::size_t>> slots_;  // By each wanted field's position.
  std::set<std::string> taken_;
  std::size_t named_ = 0;          // Up to the last field that the header names.
  std::size_t header_fields_ = 0;  // With any after that.
  std::int64_t header_line_ = 0;
  bool has_filled_ = false;
  bool padded_ = false;
  bool quotes_all_ = false;
  bool after_carriage_return_ = false;
  bool has_comments_ = false;
  std::int64_t totals_line_ = 0;  // If the last row so far is one of totals.
  std::string not_header_;
  std::vector<std::string> remarks_;
};

}  // namespace

std::unique_ptr<RecordParser> make_csv_parser(TextBuffer& buffer, FieldMap& fields,
                                              CsvOptions options) {
  return std::make_unique<CsvParser>(buffer, fields, std::move(options));
}

}  // namespace whilst
