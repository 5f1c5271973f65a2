#pragma once

#include <cstdint>
#include <string_view>

namespace whilst {

/// How many line ends come before the first fault of syntax, or 0 if there is none. It is slow, and
/// for messages: simdjson does not say where it stopped.
std::int64_t lines_before_json_fault(std::string_view text);

}  // namespace whilst
