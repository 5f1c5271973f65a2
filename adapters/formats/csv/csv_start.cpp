#include "adapters/formats/csv/csv_start.hpp"

#include <algorithm>
#include <utility>

#include "adapters/formats/csv/csv.hpp"
#include "adapters/formats/csv/csv_row.hpp"
#include "adapters/formats/values/spellings.hpp"
#include "engine/text/date_spellings.hpp"
#include "engine/text/numbers.hpp"
#include "engine/text/wording.hpp"

namespace whilst {
namespace {

constexpr std::size_t kMaxTitleRows = 4;
constexpr std::size_t kMaxPreambleRows = 30;
constexpr std::size_t kMaxComments = 1000;

/// A row that is not empty.
struct Candidate {
  CsvRow row;
  std::size_t offset;
  std::int64_t lines_before;
};

/// The row at the start of `text`, split by the usual delimiter that gives it the most fields.
std::optional<CsvRow> read_any_row(std::string_view text, bool ended, std::optional<char> given) {
  const auto rank = [](const CsvRow& row) {
    return row.problem().empty() ? row.fields().size() : 0;
  };
  std::optional<CsvRow> best;
  for (const char delimiter : given ? std::string(1, *given) : ",\t;|") {
    CsvRow row(delimiter);
    if (!row.read(text, ended)) return std::nullopt;
    if (!best || rank(row) > rank(*best)) best = std::move(row);
  }
  return best;
}

bool is_number(const Cell& cell) { return parse_real(trim(cell.text)).has_value(); }

/// Whether it is an amount or a time, as a column's name seldom is.
bool is_value(const Cell& cell) {
  const SpeltTime time = parse_spelt_time(trim(cell.text));
  return is_amount(trim(cell.text)) || time.time.has_value() || time.lacks != SpeltTime::Lack::none;
}

bool has_value(const CsvRow& row) { return std::ranges::any_of(row.fields(), is_value); }

/// As in "Stock list, March 2026".
bool is_sentence(const CsvRow& row) {
  const std::vector<Cell>& cells = row.fields();
  return row.delimiter() == ',' && cells.size() > 1 && !cells[1].quoted &&
         cells[1].text.starts_with(' ') && std::ranges::any_of(cells, [](const Cell& cell) {
           return trim(cell.text).find(' ') != std::string_view::npos;
         });
}

/// As in "Account:,1234".
bool is_label(const CsvRow& row) { return trim(row.fields()[0].text).ends_with(':'); }

/// The same text, split by another row's delimiter.
CsvRow split_like(const CsvRow& row, const CsvRow& other) {
  CsvRow split(other.delimiter());
  split.read(row.text(), true);
  return split;
}

class StartFinder {
 public:
  StartFinder(std::string_view text, bool ended, const CsvOptions& options)
      : text_(text), ended_(ended), options_(options) {}

  std::optional<CsvStart> find() {
    if (!has(0)) return std::nullopt;
    const CsvStart::Skipped comment = skip_comments();
    std::size_t header = 0;
    if (options_.header && options_.may_have_title) {
      header = position_under_title();
      if (const std::optional<std::size_t> later = position_under_preamble(header)) header = *later;
    }
    if (is_short_of_text_) return std::nullopt;
    const auto& [row, offset, lines] = rows_[header];
    const bool commas_are_data =
        row.fields().size() == 1 && options_.has_decimal_comma && !options_.delimiter;
    CsvStart start{offset, lines, commas_are_data ? ';' : row.delimiter(), comment};
    if (const CsvRow& title = rows_[0].row; header > 0) {
      start.title = {std::string(title.width() == 1 ? title.fields()[0].text : title.text()),
                     rows_[0].lines_before};
    }
    return start;
  }

  bool splits_nothing() const {
    return std::ranges::all_of(rows_,
                               [](const Candidate& each) { return each.row.fields().size() == 1; });
  }

 private:
  /// Reads on until there is a candidate at this position.
  bool has(std::size_t position) {
    while (rows_.size() <= position) {
      const EmptyLines empty(text_.substr(offset_));
      offset_ += empty.bytes;
      lines_ += empty.count;
      std::optional<CsvRow> row = read_any_row(text_.substr(offset_), ended_, options_.delimiter);
      if (!row) {
        is_short_of_text_ = !ended_;
        return false;
      }
      const std::size_t offset = std::exchange(offset_, offset_ + row->bytes());
      const std::int64_t lines = std::exchange(lines_, lines_ + row->lines());
      if (row->width() > 0 || !row->problem().empty())
        rows_.push_back({std::move(*row), offset, lines});
    }
    return true;
  }

  /// Drops the rows at the top that begin with #, up to one that is the header or a record.
  CsvStart::Skipped skip_comments() {
    std::size_t plain = 0;
    while (plain < kMaxComments && has(plain) && rows_[plain].row.text().starts_with('#')) ++plain;
    if (plain == 0 || plain == rows_.size()) return {};
    const bool is_header_plain =
        options_.header && options_.may_have_title && looks_like_header(plain);
    const CsvRow& first = rows_[plain].row;
    const auto belongs = [&](const Candidate& each) {
      const CsvRow row = split_like(each.row, first);
      const bool is_remark = (is_sentence(row) && !is_sentence(first)) ||
                             (is_header_plain && row.text().starts_with("# "));
      return row.fields().size() == first.fields().size() &&
             !(is_remark && options_.header && options_.may_have_title);
    };
    const auto kept =
        std::find_if(rows_.begin(), rows_.begin() + static_cast<std::ptrdiff_t>(plain), belongs);
    if (kept == rows_.begin()) return {};
    CsvStart::Skipped comment{std::string(rows_[0].row.text()), rows_[0].lines_before};
    rows_.erase(rows_.begin(), kept);
    return comment;
  }

  /// Whether it is all names, above a row with values or in a file of one column.
  bool looks_like_header(std::size_t at) {
    if (has_value(rows_[at].row) || std::ranges::any_of(rows_[at].row.fields(), &Cell::is_null))
      return false;
    return rows_[at].row.fields().size() == 1 || (has(at + 1) && has_value(rows_[at + 1].row));
  }

  bool follows_empty_row(std::size_t at) const {
    return rows_[at].lines_before > rows_[at - 1].lines_before + rows_[at - 1].row.lines();
  }

  /// A preamble has rows of several fields too, but a wider table follows, or a plainer one.
  std::optional<std::size_t> position_under_preamble(std::size_t first) {
    if (names_a_listed_column(rows_[first].row) || !has(first + 1)) return std::nullopt;
    if (!options_.is_all_at_hand && !may_be_preamble(first)) return std::nullopt;
    std::size_t widest = 0;
    for (std::size_t at = first + 1; at <= kMaxPreambleRows && has(at + 1); ++at) {
      widest = std::max(widest, split_like(rows_[at - 1].row, rows_[at].row).width());
      if (is_header_below(at, first, widest)) return at;
      // Rows that the first one heads show that it is the header.
      if (!options_.is_all_at_hand && at > first + 2 && !is_label(rows_[first].row) &&
          is_table(first, at))
        break;
    }
    return std::nullopt;
  }

  bool may_be_preamble(std::size_t first) const {
    const CsvRow& row = rows_[first].row;
    return is_sentence(row) || is_label(row) || follows_empty_row(first + 1) ||
           row.width() + 2 <= row.fields().size() || (row.width() == 2 && has_value(row)) ||
           split_like(rows_[first + 1].row, row).width() > row.fields().size();
  }

  bool is_table(std::size_t header, std::size_t last) const {
    const CsvRow& names = rows_[header].row;
    return std::ranges::all_of(std::span(rows_).subspan(header, last + 1 - header),
                               [&](const Candidate& each) {
                                 return split_like(each.row, names).width() == names.width();
                               });
  }

  /// Whether the row is a header, and the rows from `first` to it are none of its table.
  bool is_header_below(std::size_t at, std::size_t first, std::size_t widest_above) const {
    const CsvRow& row = rows_[at].row;
    const CsvRow top = split_like(rows_[first].row, row);
    const CsvRow next = split_like(rows_[at + 1].row, row);
    const bool heads_next = row.problem().empty() && row.width() > 1 && !has_value(row) &&
                            !is_label(row) && !is_sentence(row) && !row.text().starts_with('#') &&
                            next.fields().size() == row.fields().size();
    if (!heads_next || row.width() < widest_above) return false;
    const bool stands_apart = follows_empty_row(at);
    const bool is_prose = is_sentence(rows_[first].row) || is_label(rows_[first].row);
    // A table whose columns have changed is no preamble.
    if (!is_prose && same_name(top.fields()[0].text, row.fields()[0].text)) return false;
    const bool is_dated_title = at == first + 1 && std::ranges::any_of(top.text(), is_digit);
    if (is_prose &&
        (stands_apart || (has_value(next) && (is_dated_title || is_label(rows_[at - 1].row)))))
      return true;
    if (stands_apart && has_value(top) && has_value(next)) return true;
    if (row.width() == widest_above) return false;
    if (row.width() > top.fields().size()) return stands_apart || is_prose || has_value(next);
    return stands_apart || (row.width() >= widest_above + 2 && has_value(next));
  }

  /// A title has only its first field filled, and stands above a fuller row.
  std::size_t position_under_title() {
    if (names_a_listed_column(rows_[0].row)) return 0;
    if (is_header_with_empty_name()) return 0;
    for (std::size_t at = 0; at <= kMaxTitleRows && has(at); ++at) {
      if (rows_[at].row.width() > 1 && !is_prose(at)) return is_one_column(at) ? 0 : at;
    }
    return 0;
  }

  /// As `name,` is, unless a header follows.
  bool is_header_with_empty_name() {
    const bool is_one_word = rows_[0].row.text().find(' ') == std::string_view::npos;
    return rows_[0].row.fields().size() == 2 && rows_[0].row.width() == 1 && is_one_word &&
           has(1) && rows_[1].row.width() == 2 && !follows_empty_row(1) && !looks_like_header(1);
  }

  bool names_a_listed_column(const CsvRow& row) const {
    return std::ranges::all_of(row.fields(), [&](const Cell& cell) {
      return std::ranges::any_of(options_.names, [&](const std::string& name) {
        return same_name(name, trim(cell.text));
      });
    });
  }

  /// Whether its commas are only those of a sentence, since the next row is split by something
  /// else.
  bool is_prose(std::size_t at) {
    if (options_.delimiter || rows_[at].row.text().find(", ") == std::string_view::npos ||
        rows_[at].row.delimiter() != ',' || !has(at + 1))
      return false;
    const CsvRow& next = rows_[at + 1].row;
    return next.width() > 1 && next.delimiter() != ',' &&
           next.text().find(',') == std::string_view::npos &&
           rows_[at].row.text().find(next.delimiter()) == std::string_view::npos;
  }

  /// Whether the rows above this fuller one are rather a header and its values.
  bool is_one_column(std::size_t fuller) const {
    const CsvRow& first = rows_[0].row;
    if (fuller == 0 || first.fields().size() > 1 ||
        rows_[fuller].lines_before - rows_[0].lines_before > static_cast<std::int64_t>(fuller))
      return false;
    return std::ranges::all_of(rows_[fuller].row.fields(), is_number) ||
           (fuller > 1 && first.text().find_first_of(" #") == std::string_view::npos);
  }

  std::string_view text_;
  bool ended_;
  const CsvOptions& options_;
  std::vector<Candidate> rows_;
  std::size_t offset_ = 0;
  std::int64_t lines_ = 0;
  bool is_short_of_text_ = false;
};

}  // namespace

std::optional<CsvStart> find_csv_start(std::string_view text, bool ended,
                                       const CsvOptions& options) {
  StartFinder finder(text, ended, options);
  std::optional<CsvStart> start = finder.find();
  if (!start || !options.delimiter_may_differ || !finder.splits_nothing()) return start;
  CsvOptions any = options;
  any.delimiter.reset();
  return StartFinder(text, ended, any).find();
}

}  // namespace whilst
