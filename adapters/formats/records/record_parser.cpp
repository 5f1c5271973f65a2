#include "adapters/formats/records/record_parser.hpp"

#include <algorithm>
#include <whilst/error.hpp>

#include "engine/text/json.hpp"
#include "engine/text/wording.hpp"

namespace whilst {

Cell cell_of_json(std::string_view json, std::string& storage) {
  if (json.empty()) return {};
  switch (json[0]) {
    case '"': storage = json_unquoted(json); return {Cell::Kind::string, storage};
    case '{':
    case '[': return {Cell::Kind::nested, json};
    case 't':
    case 'f': return {Cell::Kind::boolean, json};
    case 'n': return {Cell::Kind::no_value};
    default: return {Cell::Kind::number, json};
  }
}

bool RecordParser::next(TextRecord& record) {
  if (!started_ && is_text() && !skip_byte_order_mark()) return false;
  record.problem.clear();
  const bool whole = parse(record);
  if (whole && pace_.wait > 0) --pace_.wait;
  record.is_malformed = !record.problem.empty();
  if (whole ? record.text.size() > kMaxRecordBytes : buffer_->unread().size() > most_held()) {
    if (whole) line_ = record.line;
    const bool is_json = (whole ? record.text : buffer_->unread()).starts_with('{');
    throw RunError(std::string("a record is longer than the limit of 16 MiB") +
                   (is_json ? "; if it holds the rows, set `format` to 'json' and `rows` to their "
                              "path, such as '$.data[*]'"
                            : ""));
  }
  return whole;
}

bool RecordParser::next_block(RecordBlock& block, std::size_t most_rows,
                              const std::function<bool(RecordBlock&)>& take) {
  constexpr std::size_t kLongestWait = 4096;
  constexpr std::size_t kLeast = RecordBlock::kLeastRows;
  const bool is_parsed =
      most_rows >= kLeast &&
      parse_block({buffer_->unread(), line_, std::min(most_rows, pace_.most_rows)}, block);
  if (is_parsed && block.rows() >= kLeast && take(block)) {
    consume(block.bytes(), block.lines().back() - line_);
    pace_ = block.is_cut_short() ? Pace{.wait = 1, .most_rows = 4 * std::max(block.rows(), kLeast)}
                                 : Pace();
    return true;
  }
  if (is_parsed && block.rows() < kLeast && !block.is_cut_short()) {
    pace_.wait = block.rows() + 1;
  } else {
    pace_ = {pace_.penalty, std::min(2 * pace_.penalty, kLongestWait), 4 * kLeast};
  }
  return false;
}

bool RecordParser::take_line(TextRecord& record) {
  while (const std::optional<Frame> frame = framer_.next(buffer_->unread(), buffer_->ended())) {
    record.line = line_;
    record.text = frame->text;
    consume(frame->bytes, 1);
    if (record.text.ends_with('\r')) record.text.remove_suffix(1);
    if (record.text.find_first_not_of(" \t\r") != std::string_view::npos) return true;
    if (!has_line_feeds()) continue;
    const EmptyLines more(buffer_->unread());
    consume(more.bytes, more.count);
  }
  return false;
}

bool RecordParser::skip_byte_order_mark() {
  const std::string_view text = buffer_->unread();
  const bool may_grow = text.size() < kByteOrderMark.size() && !buffer_->ended();
  if (may_grow && (text.size() < 2 || kByteOrderMark.starts_with(text))) return false;
  const bool is_wide = text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF") ||
                       text.substr(0, 2).find('\0') != std::string_view::npos;
  if (is_wide && !takes_lines_alone_) throw RunError("the file is " + std::string(kNotUtf8));
  if (text.starts_with(kByteOrderMark)) buffer_->consume(kByteOrderMark.size());
  started_ = true;
  return true;
}

}  // namespace whilst
