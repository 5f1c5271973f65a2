#include "adapters/formats/record_parser.hpp"

#include <whilst/error.hpp>

#include "adapters/formats/utf8.hpp"

namespace whilst {

bool RecordParser::next(TextRecord& record) {
  if (!started_ && !skip_byte_order_mark()) return false;
  record.problem.clear();
  const bool whole = parse(record);
  if ((whole ? record.text : buffer_.unread()).size() > kMaxRecordBytes) {
    if (whole) line_ = record.line;
    throw RunError("a record is longer than the limit of 16 MiB");
  }
  return whole;
}

bool RecordParser::skip_byte_order_mark() {
  const std::string_view text = buffer_.unread();
  const bool may_grow = text.size() < kByteOrderMark.size() && !buffer_.ended();
  if (may_grow && (text.size() < 2 || kByteOrderMark.starts_with(text))) return false;
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF") ||
      text.substr(0, 2).find('\0') != std::string_view::npos) {
    throw RunError("the encoding is not UTF-8; if it is UTF-16, pipe it through `iconv -f UTF-16`");
  }
  if (text.starts_with(kByteOrderMark)) buffer_.consume(kByteOrderMark.size());
  started_ = true;
  return true;
}

}  // namespace whilst
