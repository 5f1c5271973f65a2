#pragma once

#include <memory>

#include "adapters/formats/records/record_parser.hpp"

namespace whilst {

/// Reads the members of JSON objects into the cells of records.
class JsonObjectReader {
 public:
  explicit JsonObjectReader(FieldMap& fields);
  JsonObjectReader(const JsonObjectReader&) = delete;
  JsonObjectReader& operator=(const JsonObjectReader&) = delete;
  ~JsonObjectReader();

  /// Sets the record's cells or its problem. TextBuffer::kPadding bytes must follow the text.
  void read(std::string_view text, TextRecord& record);

 private:
  class Parser;
  std::unique_ptr<Parser> parser_;
};

}  // namespace whilst
