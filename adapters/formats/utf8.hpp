#pragma once

#include <string_view>

namespace whilst {

inline constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

bool is_utf8(std::string_view text);

}  // namespace whilst
