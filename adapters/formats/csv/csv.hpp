#pragma once

#include "adapters/formats/encoder.hpp"
#include "adapters/formats/records/record_parser.hpp"

namespace whilst {

struct CsvOptions {
  /// Found from the first row if it is not given.
  std::optional<char> delimiter;
  /// Whether it is found after all, if the given one splits none of the first rows.
  bool delimiter_may_differ = false;
  bool has_decimal_comma = false;
  bool header = true;
  /// Whether a title may stand above the header.
  bool may_have_title = true;
  /// Whether text can be looked ahead in, without holding up records that have arrived.
  bool is_all_at_hand = false;
  bool skips_totals = false;
  /// Whether an apostrophe that keeps a spreadsheet from running a string is removed.
  bool unescapes_formulas = true;
  /// Lines to skip first.
  std::size_t skip = 0;
  /// Another spelling of null, beside the empty field.
  std::optional<std::string> null;
  /// The declared columns. With no header, they name the first fields.
  std::vector<std::string> names;
};

struct CsvStyle {
  char delimiter = ',';
  bool header = true;
  /// Whether a string that a spreadsheet would run as a formula gets a leading apostrophe.
  bool escape_formulas = true;
};

std::unique_ptr<RecordParser> make_csv_parser(TextBuffer& buffer, FieldMap& fields,
                                              CsvOptions options);
std::unique_ptr<Encoder> make_csv_encoder(RecordLayout layout, CsvStyle style);

}  // namespace whilst
