#pragma once

#include <algorithm>
#include <functional>
#include <tuple>
#include <vector>
#include <whilst/array.hpp>

#include "adapters/formats/records/cell.hpp"
#include "engine/text/digits.hpp"

namespace whilst {

/// A run of well-formed records in UTF-8, with their cells by field. Nearly all of a large file is
/// such runs, and taking them a field at a time is several times faster than a record at a time.
/// Whatever is unusual ends the run, and is left to the parser's own reading of a record.
class RecordBlock {
 public:
  /// Fewer are not worth a batch of their own.
  static constexpr std::size_t kLeastRows = 32;
  /// No block's text is longer.
  static constexpr std::size_t kMostBytes = std::size_t{1} << 20U;

  /// A Cell in less room. Eight bytes past its text can be read, and the first of them is no digit.
  struct Piece {
    /// What a `nested` one lacks to be canonical JSON.
    enum class Form : std::uint8_t { canonical, has_spaces, unknown };

    static Piece of(Cell::Kind kind, std::string_view text, bool quoted = false) {
      return {text.data(), static_cast<std::uint32_t>(text.size()), kind, quoted};
    }
    std::string_view text() const { return {data, size}; }
    bool is_null() const { return kind <= Cell::Kind::no_value; }
    /// Negative unless it is all digits that may stand for a number, with no zero before them.
    [[gnu::always_inline]] std::int64_t digits() const {
      if (kind != Cell::Kind::text && kind != Cell::Kind::number) return -1;
      return size > 1 && data[0] == '0' ? -1 : value_of_digits(text());
    }
    Cell cell() const {
      const std::int64_t integer = digits();
      return {kind, text(), quoted, integer >= 0, integer};
    }

    const char* data = nullptr;
    std::uint32_t size = 0;
    Cell::Kind kind = Cell::Kind::missing;
    bool quoted = false;
    Form form = Form::unknown;
  };
  /// One field's, for each row.
  using Pieces = std::span<const Piece>;

  /// Where the parser is.
  struct Start {
    /// TextBuffer::kPadding bytes must follow it.
    std::string_view text;
    std::int64_t line;
    std::size_t most_rows;
  };
  /// Is given some whole lines, and calls `end_row` for each record in them while the block
  /// `has_room`. False if it stopped at an unusual one.
  using ReadLines = std::function<bool(std::string_view lines)>;

  // For a parser.
  void fill(const Start& start, const ReadLines& read);
  /// How many more rows it takes.
  std::size_t room() const { return start_.most_rows - rows(); }
  bool has_room() const { return room() > 0; }
  /// For the row that is being read. False if that has one already.
  bool put(std::size_t slot, Piece piece) {
    if (slot >= fields_.size() || fields_[slot].size() != rows() || rows() == 0) [[unlikely]] {
      if (!catch_up(slot)) return false;
    }
    // One member at a time, since a copy of the whole would wait for the stores that made it.
    Piece& own = *fields_[slot].extend(1);
    std::tie(own.data, own.size, own.kind, own.quoted, own.form) =
        std::tuple(piece.data, piece.size, piece.kind, piece.quoted, piece.form);
    return true;
  }
  /// In place of `put`, for the next `count` rows. Null if the first has one already.
  Piece* extend(std::size_t slot, std::size_t count) {
    return catch_up(slot) ? fields_[slot].extend(count) : nullptr;
  }
  /// `end` is past the last of its `lines`.
  void end_row(const char* end, std::int64_t lines = 1) {
    ends_.push_back(static_cast<std::uint32_t>(end - start_.text.data()));
    lines_.push_back(lines_[rows() - 1] + lines);
    scratch_kept_ = scratch_.size();
  }
  /// Where a piece's text can be written, if it is shorter than the text that it stands for.
  char* scratch() { return scratch_.end(); }
  /// Keeps what has been written there.
  std::string_view keep_scratch(const char* end);

  /// In place of `fill`: so many records with no text, and as yet no fields.
  void begin_blank(std::size_t rows);
  /// Sets a field that the text does not have. The pieces' text is copied.
  void set_field(std::size_t slot, Pieces pieces);
  /// Drops the rows from this one on.
  void end_at(std::size_t row);

  std::size_t rows() const { return ends_.size(); }
  /// Whether it ends at an unusual record.
  bool is_cut_short() const { return is_cut_short_; }
  std::size_t bytes() const { return rows() == 0 ? 0 : ends_[rows() - 1]; }
  /// Where each record begins, and then where the next would.
  std::span<const std::int64_t> lines() const { return lines_; }
  /// A record's text, without its line's end.
  std::string_view text(std::size_t row) const;
  /// Those that some record has.
  const std::vector<std::size_t>& slots() const { return slots_; }
  /// Empty if no record has it.
  Pieces field(std::size_t slot) const {
    return slot < fields_.size() && !fields_[slot].empty() ? Pieces(fields_[slot]).first(rows())
                                                           : Pieces();
  }

 private:
  void begin(const Start& start);
  bool catch_up(std::size_t slot);

  Start start_{};
  Buffer<std::uint32_t> ends_;
  Buffer<std::int64_t> lines_;
  std::vector<Buffer<Piece>> fields_;
  std::vector<std::size_t> slots_;
  Buffer<char> scratch_;
  std::size_t scratch_kept_ = 0;  // By whole rows.
  std::vector<Buffer<char>> added_;
  bool is_cut_short_ = false;
};

}  // namespace whilst
