#pragma once

#include <string_view>

// A spreadsheet runs a cell that begins with some characters. Such a string is written with an
// apostrophe before it, and so is one that already looks that way, so that reading can undo it.

namespace whilst {

inline bool needs_formula_escape(std::string_view text) {
  const std::size_t first = text.find_first_not_of('\'');
  return first != std::string_view::npos &&
         std::string_view("=+-@\t\r").find(text[first]) != std::string_view::npos;
}

inline bool has_formula_escape(std::string_view text) {
  return !text.empty() && text.front() == '\'' && needs_formula_escape(text);
}

}  // namespace whilst
