#include <algorithm>

#include "adapters/formats/csv/csv.hpp"
#include "adapters/formats/csv/formulas.hpp"
#include "adapters/formats/line_writer.hpp"
#include "adapters/formats/values/spellings.hpp"
#include "adapters/formats/wire.hpp"
#include "engine/text/numbers.hpp"
#include "engine/text/wording.hpp"

namespace whilst {
namespace {

/// Whether a reader could take it for a comment, or a sign of another delimiter.
bool could_mislead(std::string_view text) {
  return text.starts_with('#') || text.find_first_of(",;|\t") != std::string_view::npos;
}

LineWriter lines_of(const RecordLayout& layout, char delimiter) {
  const std::string between(1, delimiter);
  std::vector<LineWriter::Part> parts(layout.names().size(), {between, between});
  if (!parts.empty()) parts[0] = {};
  return {parts, (layout.ctis ? between : "") + '\n'};
}

/// CTIs have a last column of their own, which is empty in the rows of events.
class CsvEncoder : public Encoder {
 public:
  CsvEncoder(RecordLayout layout, CsvStyle style)
      : layout_(std::move(layout)), style_(style), lines_(lines_of(layout_, style.delimiter)) {}

  void write(const EventBatch& events, Buffer<char>& text) override {
    std::size_t first = 0;
    const auto write_up_to = [&](std::size_t row) {
      lines_.write(layout_.fields(events.slice(first, row - first)), row - first, text,
                   std::bind_front(&CsvEncoder::append_value, this));
    };
    const auto has_nulls = [](const Column& column) { return !column.nulls().empty(); };
    if (layout_.leading_names().empty() && std::ranges::all_of(events.columns, has_nulls)) {
      for (std::size_t row = 0; row < events.size() && !events.columns.empty(); ++row) {
        if (!std::ranges::all_of(events.columns, [=](const Column& c) { return c.is_null(row); }))
          continue;
        write_up_to(row);
        append_row_of_nulls(text);
        first = row + 1;
      }
    }
    write_up_to(events.size());
  }

  void write_cti(Time cti, Buffer<char>& text) override {
    if (layout_.label) append_string(text, *layout_.label);
    append(text, std::string(layout_.names().size(), style_.delimiter));
    append_value(text, layout_.times(std::vector{cti}), 0);
    text.push_back('\n');
  }

  void begin(Buffer<char>& text) override {
    if (!style_.header) return;
    std::vector<std::string> names = layout_.names();
    if (layout_.ctis) names.emplace_back(kCtiField);
    for (std::size_t i = 0; i < names.size(); ++i) {
      if (i > 0) text.push_back(style_.delimiter);
      append_string(text, names[i], true, could_mislead(names[i]));
    }
    text.push_back('\n');
  }

 private:
  /// It would be an empty row without a field in quotes, which only a STRING takes for a value.
  void append_row_of_nulls(Buffer<char>& text) const {
    const Schema& columns = layout_.columns;
    const auto other =
        std::ranges::find_if(columns, [](const Field& c) { return c.type != Type::string; });
    std::string row(columns.size() - 1, style_.delimiter);
    append(text, row.insert(
                     other == columns.end() ? 0 : static_cast<std::size_t>(other - columns.begin()),
                     "\"\"") +
                     '\n');
  }

  void append_value(Buffer<char>& text, const Column& column, std::size_t row) const {
    if (column.is_null(row)) return;
    if (is_written_as_text(column.type())) {
      const std::string_view value = column.string(row);
      append_string(text, value, column.type() == Type::string,
                    is_one_column_ && could_mislead(value));
      return;
    }
    char* const begin = text.prepare(kMaxScalarText);
    const std::string_view value(begin, layout_.write_scalar(begin, column, row));
    // Between semicolons 1.125 may be read as 1125, and 1.1250 cannot.
    const bool is_ambiguous =
        style_.delimiter == ';' && ends_like_group(value) && NumberReadings(value).differ;
    text.commit(value.size());
    if (is_ambiguous) text.push_back('0');
  }

  /// Sixteen bytes at a time, of which the last may overlap the others.
  bool has_special_character(std::string_view value) const {
    using Bytes [[gnu::vector_size(16)]] = char;
    const auto special = [delimiter = style_.delimiter](auto c) {
      return (c == delimiter) | (c == '"') | (c == '\n') | (c == '\r');
    };
    if (value.size() < sizeof(Bytes)) return std::ranges::any_of(value, special);
    Bytes found{};
    for (std::size_t at = 0; at < value.size(); at += sizeof(Bytes)) {
      Bytes some;
      std::memcpy(&some, &value[std::min(at, value.size() - sizeof some)], sizeof some);
      found |= reinterpret_cast<Bytes>(special(some));
    }
    return std::bit_cast<Decimal::Units>(found) != 0;
  }

  void append_string(Buffer<char>& text, std::string_view value, bool may_be_formula = true,
                     bool needs_quotes = false) const {
    const bool quoted = needs_quotes || trim(value).empty() || has_special_character(value);
    if (quoted) text.push_back('"');
    if (may_be_formula && style_.escape_formulas && needs_formula_escape(value))
      text.push_back('\'');
    if (!quoted) {
      append(text, value);
      return;
    }
    for (const char c : value) {
      if (c == '"') text.push_back('"');
      text.push_back(c);
    }
    text.push_back('"');
  }

  RecordLayout layout_;
  CsvStyle style_;
  LineWriter lines_;
  bool is_one_column_ = layout_.names().size() == 1;
};

}  // namespace

std::unique_ptr<Encoder> make_csv_encoder(RecordLayout layout, CsvStyle style) {
  return std::make_unique<CsvEncoder>(std::move(layout), style);
}

}  // namespace whilst
