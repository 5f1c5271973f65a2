#pragma once

#include <functional>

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
    /// Adds the fields that are not in the file, given its name.
    std::function<void(TextRecord&, FieldMap&, const std::string&)> complete{};
    /// Told of each so many bytes of a regular file.
    std::function<void(std::uint64_t)> on_read{};
    std::size_t most_held = SIZE_MAX;
    /// As InputFile has it.
    std::atomic<std::uint64_t>* replaced_bytes = nullptr;
  };

  RecordFile(const std::string& place, const Setup& setup, FieldMap& fields);

  /// Moves to the next record. False at the end, or if a pipe has no more for now.
  bool next();
  /// As RecordParser::next_block.
  bool next_block(std::size_t most_rows, const std::function<bool(const RecordBlock&)>& take);
  TextRecord& record() { return record_; }
  /// After `next` has said no: whether that is the end.
  bool ended() { return file_.buffer().ended(); }

  /// Takes in more bytes, if they are ready.
  bool read();
  /// Goes back to the first record, which can be done once.
  void rewind(FieldMap& fields);

  /// All that has been read of a pipe, until it is rewound.
  std::string_view kept_text() { return file_.buffer().kept(); }

  const InputFile& file() const { return file_; }
  const RecordParser& parser() const { return *parser_; }

 private:
  [[noreturn]] void fail(const RunError& error, std::int64_t lines_on = 0) const;

  const Setup& setup_;
  InputFile file_;
  FieldMap* fields_;
  std::unique_ptr<RecordParser> parser_;
  TextRecord record_;
};

}  // namespace whilst
