#pragma once

#include <whilst/extensions.hpp>

#include "adapters/formats/json/json_parsers.hpp"
#include "adapters/formats/record_copy.hpp"
#include "adapters/sql/script.hpp"

namespace whilst {

/// How an input's files become records.
class InputFormat {
 public:
  /// Reads and checks the options that say so. An input of `lines` gets its column.
  InputFormat(sql::Declaration& declared, std::span<const std::string> files,
              const Extensions& extensions);

  const std::string& name() const { return name_; }
  /// How a recording keeps its records.
  Copying copying() const;
  const std::optional<std::string>& encoding() const { return encoding_; }
  bool is_delimited() const { return is("csv") || is("tsv"); }
  bool is_built_in() const { return !reader_; }
  bool is_jsonl() const { return is("jsonl"); }
  /// Whether each line stands alone, so that reading can go on after any one.
  bool is_line_by_line() const { return is_jsonl() || is("lines"); }
  std::unique_ptr<RecordParser> make_parser(TextBuffer& buffer, FieldMap& fields) const;
  /// For text in `jsonl` that turns out to be one document.
  std::unique_ptr<RecordParser> make_document_parser(TextBuffer& buffer, FieldMap& fields) const {
    return make_json_parser(buffer, fields, json_);
  }
  /// For the text that a recording has kept of records, whatever this format is.
  std::unique_ptr<RecordParser> make_parser_of_copies(TextBuffer& buffer, FieldMap& fields,
                                                      bool are_lines) const;

 private:
  bool is(std::string_view built_in) const { return !reader_ && name_ == built_in; }
  void read_csv_options(sql::Declaration& declared, std::span<const std::string> files);
  void read_json_options(sql::Declaration& declared);

  std::string name_;
  std::optional<std::string> encoding_;
  CsvOptions csv_;
  JsonOptions json_;
  std::string line_column_;
  std::optional<FileReader> reader_;
  Settings reader_settings_;
};

}  // namespace whilst
