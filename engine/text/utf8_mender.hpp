#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace whilst {

/// Puts U+FFFD in the place of each byte that is not UTF-8, in text that comes in pieces.
class Utf8Mender {
 public:
  /// Valid until the next call. Unless the piece `is_last`, a character that may go on in the next
  /// one is held back.
  std::string_view mend(std::string_view piece, bool is_last);
  /// How many bytes it has replaced since this was last called.
  std::uint64_t take_count();

 private:
  std::string held_;
  std::string mended_;
  std::uint64_t count_ = 0;
};

}  // namespace whilst
