#include "adapters/formats/csv/csv_block.hpp"

#include "adapters/formats/csv/formulas.hpp"
#include "adapters/formats/records/field_map.hpp"
#include "engine/text/wording.hpp"
#include "engine/vector/kernels.hpp"

namespace whilst {
namespace {

using Piece = RecordBlock::Piece;

/// Goes from one mark to the next: a delimiter, a quote or a line's end.
class CsvLines {
 public:
  CsvLines(const CsvColumns& columns, RecordBlock& block)
      : columns_(columns), block_(block), tidies_(columns.is_padded || columns.null) {}

  bool read(std::string_view lines) {
    marks_.clear();
    kernels::find_bytes(lines, {columns_.delimiter, '"', '\r', '\n'}, marks_);
    Cursor at{lines.data(), lines.data(), marks_.begin(), marks_.end()};
    if (!tidies_ && columns_.named == columns_.slots.size()) read_plain_rows(at, lines);
    while (at.mark != at.last_mark && block_.has_room()) {
      if (!read_row(at)) return at.mark == at.last_mark && at.is_in_quotes;
    }
    return true;
  }

 private:
  struct Cursor {
    const char* text;
    const char* field;
    const std::uint32_t* mark;
    const std::uint32_t* last_mark;
    std::int64_t lines = 1;
    bool is_in_quotes = false;
    bool has_doubled_quotes = false;

    const char* take_mark() { return text + *mark++; }
  };

  /// Rows with no quotes have as many marks each, so they can be cut a field at a time.
  void read_plain_rows(Cursor& at, std::string_view lines) {
    std::string_view unquoted = lines.substr(0, lines.find('"'));
    unquoted = unquoted.substr(0, unquoted.find('\''));  // That may escape a formula.
    const std::size_t fields = columns_.slots.size();
    const bool has_returns = unquoted.find('\r') != std::string_view::npos;
    const std::size_t stride = fields + (has_returns ? 1 : 0);
    const std::size_t rows = count_plain_rows(unquoted, stride, has_returns);
    if (rows == 0) return;
    for (std::size_t position = 0; position < fields; ++position) {
      if (columns_.slots[position] == FieldMap::kUnwanted) continue;
      Piece* const pieces = block_.extend(columns_.slots[position], rows);
      if (pieces == nullptr) continue;
      for (std::size_t row = 0, mark = position; row < rows; ++row, mark += stride) {
        const std::uint32_t begin = mark == 0 ? 0 : at.mark[mark - 1] + 1;
        const std::uint32_t size = at.mark[mark] - begin;
        pieces[row] = {at.text + begin, size, size == 0 ? Cell::Kind::no_value : Cell::Kind::text};
      }
    }
    for (std::size_t row = 0; row < rows; ++row) {
      at.mark += stride;
      at.field = at.text + at.mark[-1] + 1;
      block_.end_row(at.field);
    }
  }

  /// It stops at a row that may be blank, and gives none if any before that has too few fields.
  std::size_t count_plain_rows(std::string_view text, std::size_t stride, bool has_returns) const {
    const std::size_t most = std::min(block_.room(), marks_.size() / stride);
    std::size_t rows = 0;
    std::size_t begin = 0;
    for (; rows < most; ++rows) {
      const std::size_t end = marks_[(rows + 1) * stride - 1];
      if (end >= text.size() || text[end] != '\n' || text[begin] <= ' ' ||
          text[begin] == columns_.delimiter || (has_returns && text[end - 1] != '\r'))
        break;
      begin = end + 1;
    }
    const std::size_t delimiters = kernels::count_byte(text.substr(0, begin), columns_.delimiter);
    return delimiters == rows * (columns_.slots.size() - 1) ? rows : 0;
  }

  [[gnu::always_inline]] bool read_row(Cursor& at) {
    const std::span<const std::size_t> slots = columns_.slots;
    const char delimiter = columns_.delimiter;
    bool is_blank = true;
    at.lines = 1;
    const char* end = nullptr;
    for (std::size_t position = 0; position < slots.size(); ++position) {
      if (end != nullptr && *end != delimiter) return false;
      const bool is_wanted = slots[position] != FieldMap::kUnwanted;
      end = at.take_mark();
      Piece piece =
          Piece::of(end == at.field ? Cell::Kind::no_value : Cell::Kind::text, {at.field, end});
      if (*end == '"') {
        if (!read_quoted(at, end, piece)) return false;
        end = at.take_mark();
        if (at.has_doubled_quotes && is_wanted) piece = unescaped(piece);
      }
      at.field = end + 1;
      is_blank = is_blank && is_spaces(piece);
      if (position >= columns_.named && piece.size > 0) return false;
      if (!is_wanted) continue;
      if (has_formula_escape(piece.text())) return false;
      put(slots[position], piece);
    }
    return !is_blank && end_row(at, end);
  }

  [[gnu::always_inline]] void put(std::size_t slot, const Piece& piece) {
    block_.put(slot, tidies_ ? tidied(piece) : piece);
  }

  static bool is_spaces(const Piece& piece) {
    return piece.size == 0 || (piece.data[0] <= ' ' && trim(piece.text()).empty());
  }

  /// False if the line does not end after the last field.
  [[gnu::always_inline]] bool end_row(Cursor& at, const char* end) {
    if (*end == '\r' && end[1] == '\n') end = at.take_mark();
    if (*end != '\n') return false;
    at.field = end + 1;
    block_.end_row(at.field, at.lines);
    return true;
  }

  /// Leaves the cursor at the mark that follows the closing quote at once.
  [[gnu::always_inline]] static bool read_quoted(Cursor& at, const char* opening, Piece& piece) {
    if (opening != at.field && (opening != at.field + 1 || *at.field != ' ')) return false;
    at.has_doubled_quotes = false;
    while (at.mark != at.last_mark) {
      const char* const mark = at.take_mark();
      if (*mark != '"') {
        at.lines += static_cast<int>(*mark == '\n' || (*mark == '\r' && mark[1] != '\n'));
      } else if (mark[1] == '"') {
        ++at.mark;
        at.has_doubled_quotes = true;
      } else {
        piece = Piece::of(Cell::Kind::text, {opening + 1, mark}, true);
        return at.text + *at.mark == mark + 1;
      }
    }
    at.is_in_quotes = true;
    return false;
  }

  Piece unescaped(Piece piece) {
    char* out = block_.scratch();
    for (std::size_t i = 0; i < piece.size; i += piece.data[i] == '"' ? 2 : 1)
      *out++ = piece.data[i];
    return Piece::of(Cell::Kind::text, block_.keep_scratch(out), true);
  }

  Piece tidied(Piece piece) const {
    if (piece.quoted) return piece;
    const std::string_view text = columns_.is_padded ? trim(piece.text()) : piece.text();
    if (text.empty() || text == columns_.null) return {.kind = Cell::Kind::no_value};
    return Piece::of(Cell::Kind::text, text);
  }

  const CsvColumns& columns_;
  RecordBlock& block_;
  bool tidies_;
  Buffer<std::uint32_t> marks_;
};

}  // namespace

void read_csv_block(const CsvColumns& columns, const RecordBlock::Start& start,
                    RecordBlock& block) {
  CsvLines reader(columns, block);
  block.fill(start, [&](std::string_view lines) { return reader.read(lines); });
}

}  // namespace whilst
