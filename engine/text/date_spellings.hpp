#pragma once

#include <string>
#include <string_view>

namespace whilst {

struct RespeltTime {
  /// In ISO 8601, though perhaps not a day that exists. Empty if the text was not understood.
  std::string iso{};
  /// Whether that is because it can mean two things, as 01/02/2026 and 31/01/26 can.
  bool is_ambiguous = false;
};

/// Understands the ways that people write a date with its year, and perhaps a time after it, such
/// as "2026/1/31 8:00", "31.01.2026" and "Sat, Jan 31, 2026 8:00 AM".
RespeltTime respell_time(std::string_view text);

}  // namespace whilst
