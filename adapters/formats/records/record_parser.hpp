#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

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
};

/// Splits one format's text into records.
class RecordParser {
 public:
  static constexpr std::size_t kMaxRecordBytes = std::size_t{16} << 20U;

  RecordParser(TextBuffer& buffer, FieldMap& fields) : buffer_(buffer), fields_(fields) {}
  RecordParser(const RecordParser&) = delete;
  RecordParser& operator=(const RecordParser&) = delete;
  virtual ~RecordParser() = default;

  /// False if the buffer has no whole record. Throws RunError where it cannot go on.
  bool next(TextRecord& record);

  /// Offers `take` a block of up to so many of the next records, if they make one. They are passed
  /// over if it accepts them, which is what this returns.
  bool next_block(std::size_t most_rows, const std::function<bool(const RecordBlock&)>& take);

  /// For a format with a record on each line: the first line is then judged as any other is, and
  /// says nothing of the rest.
  void take_each_line_alone() { takes_lines_alone_ = true; }

  /// For a format that uses `take_line`. By default its records are lines.
  void set_framing(Framing framing) { framer_ = Framer(framing); }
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

  bool takes_lines_alone() const { return takes_lines_alone_; }
  TextBuffer& buffer() const { return buffer_; }
  FieldMap& fields() const { return fields_; }
  void consume(std::size_t bytes, std::int64_t lines) {
    buffer_.consume(bytes);
    line_ += lines;
  }

 private:
  bool skip_byte_order_mark();

  TextBuffer& buffer_;
  FieldMap& fields_;
  RecordBlock block_;
  std::int64_t line_ = 1;
  bool started_ = false;
  Framer framer_;
  bool takes_lines_alone_ = false;
};

}  // namespace whilst
