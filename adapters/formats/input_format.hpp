#pragma once

#include <whilst/extensions.hpp>

#include "adapters/formats/format.hpp"

namespace whilst {

/// The format of one input, with its options.
class InputFormat : public FormatReader {
 public:
  /// Reads and checks the options that say so. `files` is empty for senders.
  InputFormat(sql::Declaration& declared, std::span<const std::string> files,
              const Extensions& extensions);

  const std::string& name() const { return name_; }
  const std::optional<std::string>& encoding() const { return encoding_; }

  /// For the text that a recording has kept of records, whatever this format is.
  std::unique_ptr<RecordParser> parser_of_copies(TextBuffer& buffer, FieldMap& fields,
                                                 bool are_lines) const;

 private:
  std::string name_;
  std::optional<std::string> encoding_;
};

}  // namespace whilst
