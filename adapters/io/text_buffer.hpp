#pragma once

#include <algorithm>
#include <cstddef>
#include <span>
#include <string_view>
#include <vector>

namespace whilst {

/// The bytes of an input between its reader and its parser.
class TextBuffer {
 public:
  /// This many bytes past the end of the text may be read, as simdjson requires.
  static constexpr std::size_t kPadding = 64;

  /// Valid until `prepare` is called.
  std::string_view unread() const { return {bytes_.data() + begin_, end_ - begin_}; }
  void consume(std::size_t count) { begin_ += count; }
  /// Whether `unread` is all that is left of the input.
  bool ended() const { return ended_; }

  std::size_t capacity() const { return bytes_.capacity(); }
  /// Room for more bytes, which `commit` adds.
  std::span<char> prepare();
  void commit(std::size_t count) { end_ += count; }
  void append(std::string_view text);
  void end() { ended_ = true; }
  void reopen() { ended_ = false; }
  /// Keeps only so many of the unread bytes.
  void truncate(std::size_t size) { end_ = begin_ + size; }
  /// Makes it as good as new, with room for so many bytes.
  void reset(std::size_t room) {
    bytes_.resize(std::max(bytes_.size(), room + kPadding));
    begin_ = end_ = 0;
    ended_ = false;
  }
  /// Makes `text` the whole input.
  void assign(std::string_view text);

  /// From now on consumed bytes are kept, so that a pipe's first records can be read twice.
  void keep() { keeping_ = true; }
  /// Those, and the unread ones.
  std::string_view kept() const { return {bytes_.data(), end_}; }
  /// Makes them unread again, and stops keeping.
  void rewind() {
    begin_ = 0;
    keeping_ = false;
  }

 private:
  std::vector<char> bytes_;
  std::size_t room_ = 4096;
  std::size_t begin_ = 0;
  std::size_t end_ = 0;
  bool ended_ = false;
  bool keeping_ = false;
};

}  // namespace whilst
