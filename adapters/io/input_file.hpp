#pragma once

#include <optional>
#include <string>
#include <vector>
#include <whilst/time.hpp>

#include "adapters/io/descriptor.hpp"
#include "adapters/io/text_buffer.hpp"
#include "adapters/io/transcoder.hpp"

namespace whilst {

/// A regular file, or a pipe: anything that cannot be read twice and may have to be waited for.
/// Failures throw RunError.
class InputFile {
 public:
  /// The buffer gets its bytes unpacked, if its name says so, and in UTF-8, if an encoding is
  /// given. Unpacking holds about `most_held` bytes at most. With `replaced_bytes`, a pipe's bytes
  /// that are not UTF-8 become U+FFFD, and are counted there.
  explicit InputFile(const std::string& place, std::optional<std::string> encoding = {},
                     std::size_t most_held = SIZE_MAX,
                     std::atomic<std::uint64_t>* replaced_bytes = nullptr);

  /// For messages.
  const std::string& name() const { return name_; }
  bool is_pipe() const { return is_pipe_; }
  int descriptor() const { return descriptor_.number(); }
  TextBuffer& buffer() { return buffer_; }

  /// Adds to the buffer, or ends it. False if that would mean waiting.
  bool read() { return read(buffer_); }
  /// The same with another buffer.
  bool read(TextBuffer& target) { return fill(target, stages_.size()); }
  /// Waits for all of it. Throws past `limit` bytes, which is a whole number of MiB.
  void read_to_end(std::size_t limit);
  /// Goes back to the start, which a pipe can do once.
  void rewind();
  /// Where a regular file can be opened again, to be read apart from this.
  std::string second_place() const { return name_ == "<stdin>" ? "/dev/stdin" : name_; }
  /// When a regular file was last written to.
  Time written_at() const { return written_at_; }

  /// How much of the file itself has been read.
  std::uint64_t bytes_read() const { return bytes_read_; }

 private:
  struct Stage {
    std::unique_ptr<Transcoder> transcoder;
    TextBuffer input{};
  };

  void reset_stages();
  /// Adds to `target` from the last of so many stages.
  bool fill(TextBuffer& target, std::size_t stages);
  bool read_bytes(TextBuffer& target);

  std::string name_;
  std::optional<std::string> encoding_;
  std::size_t most_held_;
  std::vector<Stage> stages_;
  std::uint64_t bytes_read_ = 0;
  Descriptor descriptor_;
  bool is_pipe_ = false;
  std::int64_t start_ = 0;
  Time written_at_ = 0;
  TextBuffer buffer_;
};

/// Whether an InputFile at this place would be a pipe.
bool is_pipe_place(const std::string& place);

/// A whole small file, such as a script.
std::string read_whole_file(const std::string& place);

}  // namespace whilst
