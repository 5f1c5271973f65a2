#pragma once

#include <string>
#include <string_view>

#include "engine/text/numbers.hpp"

// What a value's text shows by itself, whatever file it is in.

namespace whilst {

/// NaN, Inf or Infinity, with any sign and in any letter case.
bool is_not_finite(std::string_view text);
/// "Total", "Grand total:" and the like.
bool is_total_word(std::string_view text);

/// Whether a point in it could be one that groups thousands.
inline bool ends_like_group(std::string_view text) {
  return text.size() > 4 && text[text.size() - 4] == '.' && text[0] != '0';
}

/// False only for text that is the same number, or none, whatever the decimal mark.
inline bool may_depend_on_mark(std::string_view text) {
  if (ends_like_group(text)) return true;
  bool has_other_mark = false;
  for (const char c : text)
    has_other_mark |= c == ',' || c == '\'' || c == ' ' || static_cast<signed char>(c) < 0;
  return has_other_mark;
}

/// Whether it is a number with this decimal mark, and its thousands grouped by anything else or
/// not at all. If so, `plain` has it with a point and no grouping.
bool respell_number(std::string_view text, char mark, std::string& plain);

/// With which of the two decimal marks it is a number.
struct NumberReadings {
  explicit NumberReadings(std::string_view text);

  bool is_number() const { return with_point || with_comma; }

  bool with_point = false;
  bool with_comma = false;
  /// Whether the two give different values, as they do for 1.200.
  bool differ = false;
};

/// Without a currency's sign, a percent sign or parentheses.
std::string without_signs(std::string_view text);
inline bool is_amount(std::string_view text) {
  return NumberReadings(without_signs(text)).is_number();
}
/// Whether its digits, points and hyphens alone give its value.
inline bool is_plain_amount(std::string_view text) {
  return !NumberReadings(text).differ && NumberReadings(without_signs(text)).with_point &&
         text.find('(') == std::string_view::npos && text.find("\u2212") == std::string_view::npos;
}

}  // namespace whilst
