#include "adapters/formats/csv/csv_start.hpp"

#include <algorithm>
#include <utility>

#include "adapters/formats/csv/csv_row.hpp"
#include "engine/text/numbers.hpp"
#include "engine/text/wording.hpp"

namespace whilst {
namespace {

constexpr std::size_t kMaxTitleRows = 4;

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

class StartFinder {
 public:
  StartFinder(std::string_view text, bool ended, const CsvOptions& options)
      : text_(text), ended_(ended), options_(options) {}

  std::optional<CsvStart> find() {
    if (!has(0)) return std::nullopt;
    const std::size_t header = options_.header && options_.may_have_title ? header_position() : 0;
    if (is_short_of_text_) return std::nullopt;
    const auto& [row, offset, lines] = rows_[header];
    if (header > 0) {
      const CsvRow& title = rows_[0].row;
      return CsvStart{offset, lines, row.delimiter(),
                      std::string(title.width() == 1 ? title.fields()[0].text : title.text()),
                      rows_[0].lines_before};
    }
    const bool commas_are_data =
        row.fields().size() == 1 && options_.has_decimal_comma && !options_.delimiter;
    return CsvStart{offset, lines, commas_are_data ? ';' : row.delimiter()};
  }

  bool splits_nothing() const {
    return std::ranges::all_of(rows_,
                               [](const Candidate& each) { return each.row.fields().size() == 1; });
  }

 private:
  /// Reads on until there is a candidate at this position.
  bool has(std::size_t position) {
    while (rows_.size() <= position) {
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

  std::size_t header_position() {
    if (names_a_listed_column(rows_[0].row)) return 0;
    for (std::size_t at = 0; at <= kMaxTitleRows && has(at); ++at) {
      if (rows_[at].row.width() > 1 && !is_prose(at)) return is_one_column(at) ? 0 : at;
    }
    return 0;
  }

  bool names_a_listed_column(const CsvRow& row) const {
    return row.fields().size() == 1 &&
           std::ranges::any_of(options_.names, [&](const std::string& name) {
             return same_name(name, trim(row.fields()[0].text));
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
