#include "adapters/connectors/file/record_file.hpp"

#include <algorithm>

namespace whilst {

RecordFile::RecordFile(const std::string& place, const Setup& setup, FieldMap& fields)
    : setup_(setup),
      file_(place, setup.format.encoding(), setup.most_held, setup.replaced_bytes),
      fields_(&fields),
      parser_(setup.format.make_parser(file_.buffer(), fields)) {
  if (setup.has_several_files) record_.file = file_.name();
}

bool RecordFile::next() {
  for (;;) {
    try {
      if (parser_->next(record_)) break;
    } catch (const RunError& error) {
      fail(error);
    }
    if (ended() || !read()) return false;
  }
  if (setup_.complete) setup_.complete(record_, *fields_, file_.name());
  return true;
}

bool RecordFile::next_block(std::size_t most_rows,
                            const std::function<bool(const RecordBlock&)>& take) {
  constexpr std::size_t kFewBytes = std::size_t{16} * 1024;
  if (setup_.complete || setup_.has_several_files) return false;
  // An error in unpacking must be met at its own line, and so only by `next`.
  if (file_.is_plain_file() && file_.buffer().unread().size() < kFewBytes && !ended()) read();
  return parser_->next_block(most_rows, take);
}

bool RecordFile::read() {
  if (file_.buffer().unread().size() > setup_.most_held)
    fail(RunError("more of its text must be held at once than --memory-limit allows"));
  try {
    const std::uint64_t before = file_.bytes_read();
    const bool has_read = file_.read();
    if (setup_.on_read && !file_.is_pipe()) setup_.on_read(file_.bytes_read() - before);
    return has_read;
  } catch (const TranscodeError& error) {
    // The fault comes after the text that the parser is looking ahead in.
    fail(error, std::ranges::count(file_.buffer().unread(), '\n'));
  }
}

void RecordFile::rewind(FieldMap& fields) {
  file_.rewind();
  fields_ = &fields;
  parser_ = setup_.format.make_parser(file_.buffer(), fields);
  record_.cells.clear();
}

void RecordFile::fail(const RunError& error, std::int64_t lines_on) const {
  throw RunError(
      Reject{{}, setup_.input, file_.name(), parser_->line() + lines_on, error.what()}.message());
}

}  // namespace whilst
