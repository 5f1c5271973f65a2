#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include <vector>

#include "adapters/formats/records/record_parser.hpp"

namespace whilst {

/// One row of delimited text, as RFC 4180 has it, with any delimiter and any of the three line
/// ends.
class CsvRow {
 public:
  explicit CsvRow(char delimiter);

  /// Reads the row at the start of `text`. False if it may go on past the end, which `ended`
  /// denies. A malformed row is its first line alone, so that one stray quote cannot swallow the
  /// rest.
  bool read(std::string_view text, bool ended);

  char delimiter() const { return delimiter_; }
  /// Null where a field is empty, and otherwise text. Valid until the next `read`.
  const std::vector<Cell>& fields() const { return fields_; }
  /// How many fields there are up to the last that is not blank.
  std::size_t width() const;
  std::string_view text() const { return text_; }
  /// With the line end. The LF of a CRLF that has yet to arrive is not included.
  std::size_t bytes() const { return bytes_; }
  std::int64_t lines() const { return lines_; }
  /// Why it is malformed, or nothing.
  std::string_view problem() const { return problem_; }

 private:
  enum class Outcome : std::uint8_t { read, need_more, malformed };

  Outcome read_quoted(std::string_view text, bool ended, std::size_t& at);
  bool finish(std::string_view text, bool ended, std::size_t at);
  void unescape();

  char delimiter_;
  std::array<bool, 256> ends_field_{};
  std::vector<Cell> fields_;
  std::vector<std::size_t> escaped_;  // The fields that hold doubled quotes.
  std::vector<char> unescaped_;       // Not a string, whose characters may move with the row.
  std::string_view text_;
  std::size_t bytes_ = 0;
  std::int64_t lines_ = 0;
  std::string_view problem_;
};

}  // namespace whilst
