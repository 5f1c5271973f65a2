#include "adapters/connectors/file/record_file.hpp"

#include <algorithm>

namespace whilst {

RecordFile::RecordFile(const std::string& place, const Setup& setup, FieldMap& fields,
                       AddedFields* added)
    : setup_(setup),
      file_(place, setup.format.encoding(), setup.most_held, setup.replaced_bytes),
      fields_(&fields),
      added_(added),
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
    const std::size_t held = buffer().unread().size();
    if (ended() || !read()) return false;
    // The parser looks through all that is held again, so that had better grow by a share.
    const std::size_t enough = std::min(held + held / 2, setup_.most_held);
    while (!file_.is_pipe() && buffer().unread().size() < enough && read_ahead(buffer())) {
    }
  }
  if (added_ != nullptr) added_->add_to(record_, *fields_, file_.name());
  return true;
}

bool RecordFile::next_block(RecordBlock& block, std::size_t most_rows,
                            const std::function<bool(RecordBlock&)>& take) {
  constexpr std::size_t kFewBytes = std::size_t{32} * 1024;
  if (!parser_->may_have_block()) return false;
  while (!file_.is_pipe() && buffer().unread().size() < kFewBytes && read_ahead(buffer())) {
  }
  return parser_->next_block(block, most_rows, [&](RecordBlock& parsed) {
    if (added_ != nullptr) added_->add_to(parsed, *fields_, file_.name(), record_.file);
    return take(parsed);
  });
}

bool RecordFile::read_ahead(TextBuffer& text) {
  if (fault_ || text.ended()) return false;
  try {
    read_into(text);
  } catch (const std::exception&) {
    fault_ = std::current_exception();
  }
  return !fault_ && !text.ended();
}

bool RecordFile::read_into(TextBuffer& text) {
  const std::uint64_t before = file_.bytes_read();
  const bool has_read = file_.read(text);
  if (setup_.on_read && !file_.is_pipe()) setup_.on_read(file_.bytes_read() - before);
  return has_read;
}

bool RecordFile::read() {
  if (file_.buffer().unread().size() > setup_.most_held)
    fail(RunError("more of its text must be held at once than --memory-limit allows"));
  try {
    if (fault_) std::rethrow_exception(fault_);
    return read_into(buffer());
  } catch (const TranscodeError& error) {
    // The fault comes after the text that the parser is looking ahead in.
    fail(error, std::ranges::count(file_.buffer().unread(), '\n'));
  }
}

void RecordFile::rewind(FieldMap& fields, AddedFields& added) {
  file_.rewind();
  fault_ = nullptr;
  added_ = &added;
  fields_ = &fields;
  parser_ = setup_.format.make_parser(file_.buffer(), fields);
  record_.cells.clear();
}

void RecordFile::fail(const RunError& error, std::int64_t lines_on) const {
  throw RunError(
      Reject{{}, setup_.input, file_.name(), parser_->line() + lines_on, error.what()}.message());
}

}  // namespace whilst
