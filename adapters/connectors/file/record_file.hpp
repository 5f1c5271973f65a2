#pragma once

#include <functional>

#include "adapters/connectors/file/added_fields.hpp"
#include "adapters/formats/input_format.hpp"
#include "adapters/io/input_file.hpp"

namespace whilst {

/// The records of one file or pipe.
class RecordFile {
 public:
  /// What the files of an input share. It must outlive them.
  struct Setup {
    std::string input;
    InputFormat format;
    bool has_several_files;
    /// Told of each so many bytes of a regular file, on whichever thread reads them.
    std::function<void(std::uint64_t)> on_read{};
    std::size_t most_held = SIZE_MAX;
    /// As InputFile has it.
    std::atomic<std::uint64_t>* replaced_bytes = nullptr;
  };

  RecordFile(const std::string& place, const Setup& setup, FieldMap& fields,
             AddedFields* added = nullptr);

  /// Moves to the next record. False at the end, or if a pipe has no more for now.
  bool next();
  /// As RecordParser::next_block.
  bool next_block(RecordBlock& block, std::size_t most_rows,
                  const std::function<bool(RecordBlock&)>& take);
  TextRecord& record() { return record_; }
  /// After `next` has said no: whether that is the end.
  bool ended() { return file_.buffer().ended(); }

  /// Takes in more bytes, if they are ready.
  bool read();
  /// For a regular file: adds to `text` as it would to its own buffer. False at the end, or at a
  /// fault, which `next` throws once it has come to it.
  bool read_ahead(TextBuffer& text);
  /// Goes back to the first record, which can be done once.
  void rewind(FieldMap& fields, AddedFields& added);

  /// All that has been read of a pipe, until it is rewound.
  std::string_view kept_text() { return file_.buffer().kept(); }

  const InputFile& file() const { return file_; }
  TextBuffer& buffer() { return file_.buffer(); }
  const RecordParser& parser() const { return *parser_; }
  RecordParser& parser() { return *parser_; }

 private:
  bool read_into(TextBuffer& text);
  [[noreturn]] void fail(const RunError& error, std::int64_t lines_on = 0) const;

  const Setup& setup_;
  InputFile file_;
  FieldMap* fields_;
  AddedFields* added_;
  std::unique_ptr<RecordParser> parser_;
  TextRecord record_;
  std::exception_ptr fault_;
};

}  // namespace whilst
