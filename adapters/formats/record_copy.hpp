#pragma once

#include <functional>

#include "adapters/formats/records/record_parser.hpp"

// A recording keeps a copy of each record that stands alone, with every field, so that another
// query can decode it in its own way.

namespace whilst {

enum class Copying : std::uint8_t {
  none,
  /// These keep the text, where that is all there is to the record.
  json,
  lines,
  /// This keeps each field by name. Its FieldMap must want them all.
  fields,
};

/// The record is not malformed.
void append_copy(const TextRecord& record, const FieldMap& fields, Copying copying,
                 std::string& copies);
/// For one that is kept as its text.
void append_text_copy(std::string_view text, std::string& copies);
/// That of a record with no fields.
std::string empty_copy();
/// Takes the first of them off the front.
std::string_view take_copy(std::string_view& copies);

/// Makes records of copies again.
class CopyReader {
 public:
  using MakeParser = std::function<std::unique_ptr<RecordParser>(TextBuffer&)>;

  /// The parser is for text, with the same fields.
  CopyReader(FieldMap& fields, const MakeParser& make_parser);
  CopyReader(const CopyReader&) = delete;
  CopyReader& operator=(const CopyReader&) = delete;
  ~CopyReader() = default;

  static bool is_text(std::string_view copy);
  /// It is valid until the next call, while the copy is.
  TextRecord& read(std::string_view copy);

 private:
  void read_fields(std::string_view packed);

  FieldMap& fields_;
  TextBuffer buffer_;
  std::unique_ptr<RecordParser> parser_;
  TextRecord record_;
};

}  // namespace whilst
