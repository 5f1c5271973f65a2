#include "adapters/formats/records/record_block.hpp"

#include "adapters/io/text_buffer.hpp"
#include "engine/data/branchless.hpp"
#include "engine/text/digits.hpp"
#include "engine/vector/kernels.hpp"

namespace whilst {
namespace {

/// Returns how many rows from the first are digits with no leading zero, which fit an integer.
std::size_t read_integers(RecordBlock::Pieces texts, std::span<std::int64_t> integers) {
  for (std::size_t row = 0; row < integers.size(); ++row) {
    const std::string_view text = texts[row];
    const std::int64_t value = value_of_digits(text);
    if (value < 0 || all_hold(text[0] == '0', text.size() > 1)) return row;
    integers[row] = value;
  }
  return integers.size();
}

}  // namespace

static_assert(TextBuffer::kPadding >= kernels::kPadding);

void RecordBlock::split(const Start& start, std::size_t fields, char delimiter, char special) {
  text_ = start.text.data();
  first_line_ = start.line;
  fields_.clear();
  marks_.clear();
  marks_.push_back(UINT32_MAX);
  kernels::find_bytes(start.text.substr(0, searched_), {delimiter, special, '\r', '\n'}, marks_);

  const bool has_crlf = marks_.size() > fields && text_[marks_[fields]] == '\r';
  stride_ = fields + (has_crlf ? 1 : 0);
  const auto is_plain = [&](const std::uint32_t* marks) {
    bool plain = text_[marks[stride_ - 1]] == '\n';
    for (std::size_t i = 0; i + 1 < fields; ++i)
      plain = all_hold(plain, text_[marks[i]] == delimiter);
    return plain && (!has_crlf ||
                     (marks[fields - 1] + 1 == marks[fields] && text_[marks[fields - 1]] == '\r'));
  };
  const std::size_t most = std::min(start.most_rows, (marks_.size() - 1) / stride_);
  std::size_t rows = 0;
  while (rows < most && is_plain(&marks_[1 + rows * stride_])) ++rows;
  rows_ = rows;
  is_full_ = rows == start.most_rows;
  was_cut_short_ = rows == most;
}

void RecordBlock::add_field(std::size_t slot, Pieces texts, bool (*read)(std::string_view, Cell&)) {
  Buffer<std::int64_t> integers(rows_);
  std::size_t row = read_integers(texts, integers);
  fields_.push_back({slot, texts, read, row == rows_ ? integers.share() : Array<std::int64_t>()});
  for (Cell unused; row < rows_; ++row) {
    if (!read(texts[row], unused)) end_at(row);
  }
}

void RecordBlock::note_use(bool was_used) {
  constexpr std::size_t kMostSearched = std::size_t{1} << 20U;
  if (is_full_ && was_used) {
    searched_ = bytes() + bytes() / 16;
  } else if (was_cut_short_ && (was_used || rows_ < kLeastRows)) {
    searched_ = std::min(2 * searched_, kMostSearched);
  } else {
    searched_ = kLeastSearched;
  }
}

const RecordBlock::Field* RecordBlock::find(std::size_t slot) const {
  const auto field = std::ranges::find(fields_, slot, &Field::slot);
  return field == fields_.end() ? nullptr : &*field;
}

}  // namespace whilst
