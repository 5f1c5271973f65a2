#pragma once

#include <chrono>
#include <deque>

#include "adapters/connectors/follow/log_file.hpp"
#include "adapters/formats/input_format.hpp"
#include "engine/text/utf8_mender.hpp"

namespace whilst {

/// The records of one growing file, from a bookmark on. Only whole lines are parsed, since the
/// writer may be in the middle of one.
class Tail {
 public:
  /// The format and the fields must outlive it. It has no file yet.
  Tail(Bookmark mark, const InputFormat& format, FieldMap& fields)
      : mark_(std::move(mark)), format_(format), fields_(fields) {}

  const Bookmark& mark() const { return mark_; }
  const LogFile* file() const { return file_ ? &*file_ : nullptr; }
  /// Goes on in a file that continues the bookmark, or from the end of a shorter copy.
  void attach(LogFile file);
  /// Lets go of the file, and keeps its place.
  void detach() { file_.reset(); }
  /// Whether its file has bytes that it has not read, or fewer than it has.
  bool is_behind(const FileStatus& status) const { return status.size != read_; }
  std::uint64_t unread_bytes(const FileStatus& status) const {
    return status.size - std::min(status.size, read_);
  }
  /// Whether its file still has what was taken in. If not, it is detached.
  bool check();

  /// The next record, or null if there is none for now. It reads so many bytes at a time.
  TextRecord* peek(std::size_t piece);
  /// Moves the bookmark past that record.
  void take();
  /// Nothing more will be written, so a last line needs no end.
  void end_last_line();
  /// It has read the whole of a file that is so.
  void rest(const FileStatus& status) {
    if (line_begin_ == bytes_.size()) mark_.modified = status.modified;
  }
  std::uint64_t take_replaced_bytes() { return mender_.take_count(); }

 private:
  /// Where a line that the parser was given ends: in its text, and in the file.
  struct LineEnd {
    std::uint64_t in_text;
    std::uint64_t offset;
    std::uint64_t checksum;
  };

  /// `header` is put before the file's text.
  void start_over(std::string_view header = {});
  bool settle_header();
  bool is_record_overdue();
  void seek(std::uint64_t offset);
  bool parse();
  bool read_more(std::size_t piece);
  void add_line(std::size_t end);

  Bookmark mark_;
  const InputFormat& format_;
  FieldMap& fields_;
  std::optional<LogFile> file_;
  /// The bytes up to `read_`: the unfinished line, which begins at `line_begin_`, and a few before.
  std::string bytes_;
  std::size_t line_begin_ = 0;
  std::uint64_t read_ = 0;
  FileStatus status_{};
  Utf8Mender mender_;
  TextBuffer text_;
  std::uint64_t text_bytes_ = 0;
  std::deque<LineEnd> line_ends_;
  std::unique_ptr<RecordParser> parser_;
  /// What the parser's numbers for lines are short by, since it has not seen them all.
  std::int64_t lines_passed_ = 0;
  /// A parser that begins in the middle is first given the file's start, for its header.
  bool is_priming_ = false;
  /// In a line that is too long: from its rejection on.
  bool is_skipping_ = false;
  bool is_header_settled_ = false;
  /// When a record that goes on past the last line is taken to be malformed.
  std::optional<std::chrono::steady_clock::time_point> record_due_;
  bool has_record_ = false;
  TextRecord record_;
  std::string too_long_;
};

}  // namespace whilst
