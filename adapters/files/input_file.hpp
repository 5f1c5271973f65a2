#pragma once

#include <string>

#include "adapters/files/descriptor.hpp"
#include "adapters/formats/text_buffer.hpp"

namespace whilst {

/// A regular file, or a pipe: anything that cannot be read twice and may have to be waited for.
/// Failures throw RunError.
class InputFile {
 public:
  explicit InputFile(const std::string& place);

  /// For messages.
  const std::string& name() const { return name_; }
  bool is_pipe() const { return is_pipe_; }
  int descriptor() const { return descriptor_.number(); }
  TextBuffer& buffer() { return buffer_; }

  /// Adds to the buffer, or ends it. False if that would mean waiting.
  bool read();
  /// Goes back to the start, which can be done once.
  void rewind();

 private:
  std::string name_;
  Descriptor descriptor_;
  bool is_pipe_ = false;
  std::int64_t start_ = 0;
  TextBuffer buffer_;
};

/// A whole small file, such as a script.
std::string read_whole_file(const std::string& place);

}  // namespace whilst
