#pragma once

#include <functional>
#include <whilst/array.hpp>

#include "adapters/formats/cell.hpp"
#include "engine/data/branchless.hpp"
#include "engine/text/digits.hpp"

namespace whilst {

/// A run of records that are all alike: one a line, with the same fields and nothing escaped. Most
/// of a large file is such runs, and taking them a field at a time is several times faster than a
/// record at a time. Whatever is unusual ends the run, and is left to the parser.
class RecordBlock {
 public:
  /// Fewer are not worth a batch of their own.
  static constexpr std::size_t kLeastRows = 32;

  struct Field {
    std::size_t slot;
    /// Empty unless every value is plain digits. It may have more than the block's rows.
    Array<std::int64_t> integers{};
    std::function<Cell(std::size_t row)> cell{};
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
  /// The text between a row's delimiters, with no line end.
  std::string_view piece(std::size_t row, std::size_t position) const {
    const std::size_t at = row * stride_ + position;
    // The first mark stands for one before the text.
    const std::uint32_t begin = marks_[at] + 1;
    return {text_ + begin, marks_[at + 1] - begin};
  }
  /// Adds a field, whose text in each row is `value_of(row)`. The block ends where `read(text,
  /// cell)` fails. Both must stay valid as long as the block does.
  template <class ValueOf, class Read>
  void add_field(std::size_t slot, ValueOf value_of, Read read);
  void end_at(std::size_t row) { rows_ = std::min(rows_, row); }
  /// Says whether it was of use, so that little is searched while few are.
  void note_use(bool was_used);

  std::size_t rows() const { return rows_; }
  std::size_t bytes() const { return marks_[rows_ * stride_] + 1U; }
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

template <class ValueOf, class Read>
void RecordBlock::add_field(std::size_t slot, ValueOf value_of, Read read) {
  Buffer<std::int64_t> integers(rows_);
  std::size_t row = 0;
  for (std::int64_t* next = integers.data(); row < integers.size(); ++row) {
    const std::string_view text = value_of(row);
    const Digits digits = read_digits(text.data());
    if (!all_hold(digits.count == text.size(), digits.fit_an_integer(),
                  !all_hold(*text.data() == '0', digits.count > 1)))
      break;
    *next++ = static_cast<std::int64_t>(digits.value);
  }
  const auto cell = [=](std::size_t at) {
    Cell found;
    read(value_of(at), found);
    return found;
  };
  fields_.push_back({slot, row == rows_ ? integers.share() : Array<std::int64_t>(), cell});
  for (Cell unused; row < rows_; ++row) {
    if (!read(value_of(row), unused)) end_at(row);
  }
}

}  // namespace whilst
