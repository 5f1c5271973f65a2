#pragma once

#include "adapters/formats/json/json_layout.hpp"
#include "adapters/formats/records/record_parser.hpp"

namespace whilst {

struct JsonOptions {
  JsonLayout layout;
  /// Whether the option `rows` was given.
  bool has_rows = false;
  /// Whether a row may be no object. It may not where no column could hold it.
  bool takes_values = true;
};

/// A document on each line, so a malformed one is a bad record. It is the row, unless `has_rows`.
/// Text that begins with an array of objects is read as `json`.
std::unique_ptr<RecordParser> make_jsonl_parser(TextBuffer& buffer, FieldMap& fields,
                                                JsonOptions options);
/// One document of any size, or several. A row that is no object has the one field `value`.
std::unique_ptr<RecordParser> make_json_parser(TextBuffer& buffer, FieldMap& fields,
                                               JsonOptions options);

}  // namespace whilst
