#include "adapters/connectors/follow/tail.hpp"

#include "engine/store/frames.hpp"

namespace whilst {
namespace {

/// Mending may make a line three times as long, and a parser takes 16 MiB.
constexpr std::size_t kMostLineBytes = std::size_t{4} << 20U;
constexpr std::size_t kShownBytes = 1024;

std::string csv_header(std::span<const std::string> names, char delimiter) {
  std::string line;
  for (const std::string& name : names) {
    line += '"';
    for (const char c : name) line.append(c == '"' ? 2 : 1, c);
    line += {'"', &name == &names.back() ? '\n' : delimiter};
  }
  return line;
}

}  // namespace

void Tail::attach(LogFile file) {
  const FileStatus status = file.status();
  const bool is_same = parser_ != nullptr && status.inode == mark_.inode && status.size >= read_;
  if (!file.continues(mark_)) {
    const std::size_t checked = std::min<std::uint64_t>(status.size, Bookmark::kCheckedBytes);
    mark_.offset = std::min(mark_.offset, status.size);
    mark_.checksum = checksum(file.read(status.size - checked, checked));
    mark_.head = file.read(0, mark_.head.size());
  }
  mark_.path = file.path();
  mark_.inode = status.inode;
  file_ = std::move(file);
  if (!is_same) start_over();
}

void Tail::start_over(std::string_view header) {
  seek(0);
  text_.append(header);
  text_bytes_ += header.size();
  is_header_settled_ = !header.empty() || !format_.has_header;
  parser_ = format_.make_parser(text_, fields_);
  parser_->take_each_line_alone();
  if (format_.framing == Framing::messages) parser_->set_framing(Framing::lines);
  lines_passed_ = header.empty() ? 0 : -1;
  is_priming_ = mark_.offset > 0;
  has_record_ = false;
  record_.cells.clear();
}

void Tail::seek(std::uint64_t offset) {
  const std::size_t checked = std::min<std::uint64_t>(offset, Bookmark::kCheckedBytes);
  bytes_ = file_->read(offset - checked, checked);
  line_begin_ = bytes_.size();
  read_ = offset;
  text_ = {};
  line_ends_.clear();
  is_skipping_ = false;
  record_due_.reset();
}

bool Tail::check() {
  std::string head = file_->read(0, Bookmark::kHeadBytes);
  if (!head.starts_with(mark_.head) || !file_->continues(mark_) || file_->status().size < read_) {
    detach();
    return false;
  }
  mark_.head = std::move(head);
  return true;
}

TextRecord* Tail::peek(std::size_t piece) {
  while (!has_record_ && parser_ != nullptr) {
    has_record_ = parse();
    if (has_record_ && !is_header_settled_ && !settle_header()) continue;
    if (is_priming_ && file_ && (has_record_ || read_ >= mark_.offset + kMostLineBytes)) {
      seek(mark_.offset);
      lines_passed_ = mark_.line - parser_->line();
      is_priming_ = has_record_ = false;
    } else if (is_priming_ && !file_) {
      parser_.reset();
      has_record_ = false;
    } else if (has_record_) {
      record_.line += lines_passed_;
      record_.file = mark_.name;
    } else if (!read_more(piece)) {
      break;
    }
  }
  return has_record_ ? &record_ : nullptr;
}

/// False if the file has none, and is begun again with that of its predecessor.
bool Tail::settle_header() {
  if (const std::optional<std::vector<std::string>> names = parser_->header()) {
    mark_.header = csv_header(*names, parser_->delimiter().value_or(','));
    is_header_settled_ = true;
  } else if (!mark_.header.empty() && file_) {
    start_over(mark_.header);
    return false;
  }
  return true;
}

/// A quote that is never closed must not hold up the lines after it for long.
bool Tail::is_record_overdue() {
  constexpr auto kPatience = std::chrono::seconds(10);
  const auto now = std::chrono::steady_clock::now();
  if (text_.unread().empty() || is_priming_) return false;
  if (!record_due_) record_due_ = now + kPatience;
  return now >= *record_due_ && (!file_ || unread_bytes(file_->status()) == 0);
}

/// Text that the parser cannot go on in is one bad record.
bool Tail::parse() {
  std::string problem;
  try {
    bool has_record = parser_->next(record_);
    if (!has_record && is_record_overdue()) {
      text_.end();
      has_record = parser_->next(record_);
      text_.reopen();
    }
    if (has_record) {
      record_due_.reset();
      return true;
    }
    if (bytes_.size() - line_begin_ <= kMostLineBytes) return false;
    problem = "the line is longer than the limit of 4 MiB";
    add_line(bytes_.size());
    is_skipping_ = true;
  } catch (const RunError& error) {
    problem = error.what();
  }
  too_long_ = text_.unread().substr(0, kShownBytes);
  const std::int64_t lines = std::ranges::count(text_.unread(), '\n');
  lines_passed_ += lines;
  record_ = {parser_->line() - lines, too_long_, {}, std::move(problem), true, {}};
  text_ = {};
  return true;
}

bool Tail::read_more(std::size_t piece) {
  if (!file_) return false;
  status_ = file_->status();
  if (unread_bytes(status_) == 0) return false;
  const std::string more =
      file_->read(read_, std::min<std::uint64_t>(piece, unread_bytes(status_)));
  if (!check() || more.empty()) return false;
  const std::size_t dropped = line_begin_ - std::min(line_begin_, Bookmark::kCheckedBytes);
  bytes_.erase(0, dropped);
  line_begin_ -= dropped;
  std::size_t end = bytes_.size();
  bytes_ += more;
  read_ += more.size();
  // A writer that does not append leaves a hole of NULs in a file that was truncated under it.
  line_begin_ = std::min(bytes_.find_first_not_of('\0', line_begin_), bytes_.size());
  while ((end = bytes_.find('\n', end)) != std::string::npos) add_line(++end);
  if (is_skipping_) line_begin_ = bytes_.size();
  return true;
}

void Tail::add_line(std::size_t end) {
  const std::string_view before = std::string_view(bytes_).substr(0, end);
  std::string_view line = before.substr(std::exchange(line_begin_, end));
  if (std::exchange(is_skipping_, false)) line = "";
  const std::size_t held = text_.unread().size();
  text_.append(mender_.mend(line, true));
  if (!line.empty() && !line.ends_with('\n')) text_.append("\n");
  text_bytes_ += text_.unread().size() - held;
  line_ends_.push_back({text_bytes_, read_ - (bytes_.size() - end),
                        checksum(before.substr(end - std::min(end, Bookmark::kCheckedBytes)))});
}

void Tail::end_last_line() {
  if (!has_record_ && line_begin_ < bytes_.size()) add_line(bytes_.size());
  record_due_ = std::chrono::steady_clock::time_point();
}

void Tail::take() {
  if (!std::exchange(has_record_, false)) return;
  const std::uint64_t parsed = text_bytes_ - text_.unread().size();
  for (; !line_ends_.empty() && line_ends_.front().in_text <= parsed; line_ends_.pop_front()) {
    mark_.offset = line_ends_.front().offset;
    mark_.checksum = line_ends_.front().checksum;
  }
  mark_.line = parser_->line() + lines_passed_;
  if (mark_.offset >= status_.size) mark_.modified = status_.modified;
}

}  // namespace whilst
