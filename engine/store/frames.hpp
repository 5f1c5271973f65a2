#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

// Whatever is stored is a heading and then frames, each with its length and checksums.
// docs/formats.md has the layout.

namespace whilst {

struct StoredFormat {
  /// For messages, as in "checkpoint".
  std::string_view name;
  /// Eight bytes.
  std::string_view magic;
  /// What is written, and the newest that is read.
  std::uint64_t version;
};

std::uint64_t checksum(std::string_view bytes);
std::string heading_of(const StoredFormat& format);
void append_frame(std::string_view payload, std::string& bytes);

/// Throws RunError, with the place and the cause, on anything that is not as it was written.
class FrameReader {
 public:
  FrameReader(const StoredFormat& format, std::string_view bytes);

  bool is_done() const { return at_ == bytes_.size(); }
  std::string_view next();
  /// Nothing where `next` would throw. It then stays where it is.
  std::optional<std::string_view> try_next();
  std::uint64_t version() const { return version_; }
  /// Where the next frame begins.
  std::size_t offset() const { return at_; }

 private:
  std::string_view name_;
  std::string_view bytes_;
  std::size_t at_ = 0;
  std::string_view problem_;
  std::uint64_t version_ = 0;
};

}  // namespace whilst
