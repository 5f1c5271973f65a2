#pragma once

#include <vector>
#include <whilst/array.hpp>

#include "adapters/formats/records/cell.hpp"

namespace whilst {

/// A run of records that are all alike: one a line, with the same fields and nothing escaped. Most
/// of a large file is such runs, and taking them a field at a time is several times faster than a
/// record at a time. Whatever is unusual ends the run, and is left to the parser.
class RecordBlock {
 public:
  /// Fewer are not worth a batch of their own.
  static constexpr std::size_t kLeastRows = 32;

  /// The text between two delimiters in each row, with no line end.
  struct Pieces {
    std::string_view operator[](std::size_t row) const {
      // The first mark stands for one before the text.
      const std::uint32_t begin = marks[row * stride] + 1 + cut_from_front;
      return {text + begin, marks[row * stride + 1] - cut_from_back - begin};
    }

    const char* text;
    const std::uint32_t* marks;
    std::size_t stride;
    std::uint32_t cut_from_front = 0;
    std::uint32_t cut_from_back = 0;
  };
  struct Field {
    Cell cell(std::size_t row) const {
      Cell found;
      read(texts[row], found);
      return found;
    }

    std::size_t slot;
    Pieces texts;
    bool (*read)(std::string_view text, Cell& cell);
    /// Empty unless every value is plain digits. It may have more than the block's rows.
    Array<std::int64_t> integers{};
  };
  /// Where the parser is.
  struct Start {
    /// TextBuffer::kPadding bytes must follow it.
    std::string_view text;
    std::int64_t line;
    std::size_t most_rows;
  };

  /// Finds the lines from the start on that have as many delimiters as there are `fields`, less
  /// one, and no `special` byte.
  void split(const Start& start, std::size_t fields, char delimiter, char special);
  Pieces pieces(std::size_t position) const { return {text_, &marks_[position], stride_}; }
  /// Adds a field. The block ends where `read` fails on its text.
  void add_field(std::size_t slot, Pieces texts, bool (*read)(std::string_view text, Cell& cell));
  void end_at(std::size_t row) { rows_ = std::min(rows_, row); }
  /// Says whether it was of use, so that little is searched while few are.
  void note_use(bool was_used);

  std::size_t rows() const { return rows_; }
  std::size_t bytes() const { return marks_[rows_ * stride_] + 1U; }
  /// A record's whole line, without its end.
  std::string_view line(std::size_t row) const {
    const std::uint32_t begin = marks_[row * stride_] + 1;
    const std::string_view text(text_ + begin, marks_[(row + 1) * stride_] - begin);
    return text.ends_with('\r') ? text.substr(0, text.size() - 1) : text;
  }
  std::int64_t first_line() const { return first_line_; }
  const std::vector<Field>& fields() const { return fields_; }
  /// Null if the records do not have it.
  const Field* find(std::size_t slot) const;

 private:
  static constexpr std::size_t kLeastSearched = 4096;

  const char* text_ = nullptr;
  std::int64_t first_line_ = 0;
  std::size_t rows_ = 0;
  std::size_t stride_ = 0;       // The marks of one line.
  Buffer<std::uint32_t> marks_;  // The positions of delimiters and line ends.
  bool is_full_ = false;
  bool was_cut_short_ = false;  // By the end of what was searched.
  std::size_t searched_ = kLeastSearched;
  std::vector<Field> fields_;
};

}  // namespace whilst
