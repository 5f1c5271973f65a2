#include "adapters/formats/records/record_block.hpp"

#include "adapters/io/text_buffer.hpp"
#include "engine/text/json.hpp"
#include "engine/vector/kernels.hpp"

namespace whilst {

static_assert(TextBuffer::kPadding >= kernels::kPadding);

void RecordBlock::begin(const Start& start) {
  start_ = {start.text.substr(0, kMostBytes), start.line, start.most_rows};
  ends_.clear();
  lines_.clear();
  lines_.push_back(start.line);
  for (const std::size_t slot : slots_) fields_[slot].clear();
  slots_.clear();
  scratch_.clear();
  scratch_kept_ = 0;
  scratch_.prepare(start_.text.size() + TextBuffer::kPadding);
  added_.clear();
  is_cut_short_ = false;
}

/// The stretches begin small, so that little is searched in vain, and stay within the cache.
void RecordBlock::fill(const Start& start, const ReadLines& read) {
  constexpr std::size_t kUsualStretch = std::size_t{16} * 1024;
  begin(start);
  for (std::size_t stretch = 1024; has_room() && !is_cut_short_;) {
    const std::size_t before = bytes();
    const std::string_view rest = start_.text.substr(before);
    const std::string_view lines = rest.substr(0, rest.substr(0, stretch).rfind('\n') + 1);
    is_cut_short_ = !lines.empty() && !(is_utf8(lines) && read(lines));
    // A record that goes on past the stretch is read again with the next.
    for (const std::size_t slot : slots_) fields_[slot].truncate(rows());
    scratch_.truncate(scratch_kept_);
    if (stretch >= rest.size()) break;
    if (bytes() == before || stretch < kUsualStretch) stretch *= 2;
  }
  std::erase_if(slots_, [&](std::size_t slot) { return fields_[slot].empty(); });
  for (const std::size_t slot : slots_) fields_[slot].pad(rows(), Piece());
}

void RecordBlock::begin_blank(std::size_t rows) {
  begin({{}, 0, rows});
  ends_.pad(rows, 0);
  lines_.pad(rows + 1, 0);
}

bool RecordBlock::catch_up(std::size_t slot) {
  if (slot >= fields_.size()) fields_.resize(slot + 1);
  Buffer<Piece>& field = fields_[slot];
  if (field.size() > rows()) return false;
  if (field.empty() && std::ranges::count(slots_, slot) == 0) slots_.push_back(slot);
  field.pad(rows(), Piece());
  return true;
}

std::string_view RecordBlock::keep_scratch(const char* end) {
  const std::string_view text(scratch_.end(), end);
  scratch_.commit(text.size());
  scratch_.push_back('\n');
  return text;
}

void RecordBlock::set_field(std::size_t slot, Pieces pieces) {
  std::size_t size = TextBuffer::kPadding;
  for (const Piece& piece : pieces) size += piece.size + 1;
  char* next = added_.emplace_back(size).data();
  if (slot < fields_.size()) fields_[slot].clear();
  catch_up(slot);
  std::ranges::transform(pieces, fields_[slot].begin(), [&](Piece piece) {
    const char* const text = std::exchange(piece.data, next);
    next = std::copy_n(text, piece.size, next);
    *next++ = '\n';
    return piece;
  });
}

void RecordBlock::end_at(std::size_t row) {
  is_cut_short_ |= row < rows();
  ends_.truncate(row);
  lines_.truncate(row + 1);
}

std::string_view RecordBlock::text(std::size_t row) const {
  const std::uint32_t begin = row == 0 ? 0 : ends_[row - 1];
  const std::string_view line = start_.text.substr(begin, ends_[row] - 1 - begin);
  return line.ends_with('\r') ? line.substr(0, line.size() - 1) : line;
}

}  // namespace whilst
