#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>
#include <whilst/time.hpp>

#include "adapters/formats/records/field_map.hpp"
#include "adapters/formats/records/framing.hpp"
#include "adapters/formats/records/record_block.hpp"
#include "adapters/io/text_buffer.hpp"

namespace whilst {

inline constexpr std::string_view kNotUtf8 =
    "not UTF-8 text; set `encoding` to the file's, such as 'windows-1252' or 'UTF-16'";

/// From canonical JSON, or from nothing for a missing one. A string is unescaped into `storage`,
/// where the JSON itself may be.
Cell cell_of_json(std::string_view json, std::string& storage);

/// Valid until the parser or its buffer is used again.
struct TextRecord {
  std::int64_t line = 0;
  std::string_view text;
  /// By the FieldMap's slots.
  std::vector<Cell> cells;
  /// Why it is malformed, or nothing. The cells then mean nothing.
  std::string problem;
  /// Whether the parser found that problem, so that it is one for any query.
  bool is_malformed = false;
  /// Where the input has several files.
  std::string_view file;
  /// The text of the cells that were computed, by slot.
  std::map<std::size_t, std::string> computed{};
};

/// Splits one format's text into records.
class RecordParser {
 public:
  static constexpr std::size_t kMaxRecordBytes = std::size_t{16} << 20U;

  RecordParser(TextBuffer& buffer, FieldMap& fields) : buffer_(&buffer), fields_(&fields) {}
  RecordParser& operator=(const RecordParser&) = delete;
  virtual ~RecordParser() = default;

  /// False if the buffer has no whole record. Throws RunError where it cannot go on.
  bool next(TextRecord& record);

  /// Whether `next_block` is worth a try. After one in vain it is not, for some records.
  bool may_have_block() const { return pace_.wait == 0 && started_; }
  /// Fills the block with up to so many of the next records, and offers it to `take`, which may cut
  /// it short. They are passed over if it accepts them, which is what this returns.
  bool next_block(RecordBlock& block, std::size_t most_rows,
                  const std::function<bool(RecordBlock&)>& take);

  /// A parser for later stretches of the same text, each of which begins with a record. It must be
  /// given a copy of the fields. Null if a stretch cannot be read without those before it.
  virtual std::unique_ptr<RecordParser> fork(TextBuffer& /*buffer*/, FieldMap& /*fields*/) const {
    return nullptr;
  }
  /// For a fork: whether it has met something that the first parser must know of.
  virtual bool has_news() const { return false; }
  /// For a fork: makes its blocks independent of which stretches it has read before.
  void begin_stretch() { pace_ = {}; }
  /// How much of a stretch is likely to be whole records.
  virtual std::size_t whole_records_in(std::string_view text) const { return text.rfind('\n') + 1; }
  /// Counts the lines that a fork has read.
  void pass_lines(std::int64_t count) { line_ += count; }

  /// For a format with a record on each line: the first line is then judged as any other is, and
  /// says nothing of the rest.
  void take_each_line_alone() { takes_lines_alone_ = true; }

  /// For a format that uses `take_line`. By default its records are lines.
  void set_framing(Framing framing) { framer_ = Framer(framing); }
  /// When a sender's text came, for a format whose records may leave their time out.
  void set_arrival(Time time) { arrival_ = time; }
  /// How many bytes that were not UTF-8 it has replaced since this was last called.
  virtual std::uint64_t take_replaced_bytes() { return 0; }

  /// The line that is to be read next.
  std::int64_t line() const { return line_; }
  /// The names of the fields, where the format states them ahead of the records.
  virtual std::optional<std::vector<std::string>> header() const { return std::nullopt; }
  /// What splits its records, if they are delimited text with several fields.
  virtual std::optional<char> delimiter() const { return std::nullopt; }
  /// What the user should know of how the text was read so far.
  virtual std::vector<std::string> remarks() const { return {}; }

 protected:
  /// For `fork`, with `move_to`.
  RecordParser(const RecordParser&) = default;
  void move_to(TextBuffer& buffer, FieldMap& fields) {
    buffer_ = &buffer;
    fields_ = &fields;
  }
  /// For `fork`, where the new parser is no copy.
  void go_on_from(const RecordParser& first) {
    started_ = first.started_;
    framer_ = first.framer_;
  }

  virtual bool parse(TextRecord& record) = 0;
  /// False if the text cannot have blocks, or it is too soon to say.
  virtual bool parse_block(const RecordBlock::Start& /*start*/, RecordBlock& /*block*/) {
    return false;
  }
  /// How much text may wait in the buffer while `parse` asks for more.
  virtual std::size_t most_held() const { return kMaxRecordBytes; }
  virtual bool is_text() const { return true; }

  /// For formats with a record in each frame: takes the next that is not blank.
  bool take_line(TextRecord& record);

  bool has_line_feeds() const { return framer_.ends_at_line_feeds(); }
  bool takes_lines_alone() const { return takes_lines_alone_; }
  std::optional<Time> arrival() const { return arrival_; }
  TextBuffer& buffer() const { return *buffer_; }
  FieldMap& fields() const { return *fields_; }
  void consume(std::size_t bytes, std::int64_t lines) {
    buffer_->consume(bytes);
    line_ += lines;
  }

 private:
  /// Keeps the work on blocks that come to nothing in proportion to the rest.
  struct Pace {
    /// How many records are to be read one by one, now and after the next failure.
    std::size_t wait = 0;
    std::size_t penalty = 1;
    std::size_t most_rows = SIZE_MAX;
  };

  bool skip_byte_order_mark();

  TextBuffer* buffer_;
  FieldMap* fields_;
  Pace pace_;
  std::int64_t line_ = 1;
  bool started_ = false;
  Framer framer_;
  bool takes_lines_alone_ = false;
  std::optional<Time> arrival_;
};

}  // namespace whilst
