// Where one record of a stream of bytes ends and the next begins, whatever is in them.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace whilst {

enum class Framing : std::uint8_t {
  /// The format finds the ends itself, and a record may hold any bytes.
  own,
  lines,
  /// As RFC 6587 has it for syslog: a length in digits, a space and so many bytes; or else ended by
  /// a line feed or a NUL.
  messages,
  /// Each piece that arrives is one, as a datagram is.
  whole,
};

struct Frame {
  std::string_view text;
  /// With its length or its end.
  std::size_t bytes;
};

/// The lines at the start of a text that have nothing but their ends.
struct EmptyLines {
  explicit EmptyLines(std::string_view text) {
    for (; bytes < text.size(); ++bytes, ++count) {
      if (text[bytes] == '\n') continue;
      if (!text.substr(bytes).starts_with("\r\n")) break;
      ++bytes;
    }
  }

  std::size_t bytes = 0;
  std::int64_t count = 0;
};

/// Takes the frames off a text, which may come in pieces.
class Framer {
 public:
  explicit Framer(Framing framing = Framing::lines) : framing_(framing) {}

  /// The first of `text`. Nothing if more must come. At the end, a frame that is cut short is
  /// given as far as it goes.
  std::optional<Frame> next(std::string_view text, bool is_last);

  /// Whether each frame is known to be a line that ends in one.
  bool ends_at_line_feeds() const {
    return framing_ == Framing::lines && line_end_ == '\n' && !is_first_;
  }

 private:
  std::optional<Frame> next_line(std::string_view text, bool is_last);

  Framing framing_;
  char line_end_ = '\n';
  bool is_first_ = true;
};

}  // namespace whilst
