#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace whilst {

inline constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

/// Names and keywords ignore the letter case of ASCII letters.
bool same_name(std::string_view a, std::string_view b);
std::string lower_case(std::string_view text);

/// Without leading and trailing spaces and tabs.
inline std::string_view trim(std::string_view text) {
  while (!text.empty() && (text.front() == ' ' || text.front() == '\t')) text.remove_prefix(1);
  while (!text.empty() && (text.back() == ' ' || text.back() == '\t')) text.remove_suffix(1);
  return text;
}

inline bool is_digit(char c) { return c >= '0' && c <= '9'; }

/// Whether a byte of UTF-8 continues a character.
inline bool is_continuation(char c) { return (static_cast<unsigned char>(c) & 0xC0U) == 0x80U; }

/// Where the character of UTF-8 that begins at `at` ends.
inline std::size_t next_character(std::string_view text, std::size_t at) {
  ++at;
  while (at < text.size() && is_continuation(text[at])) ++at;
  return at;
}

/// With control characters spelt out, so that the text cannot command a terminal.
std::string printable(std::string_view text);

/// About how many cells of a terminal the text fills.
std::size_t display_width(std::string_view text);

/// For a message: printable, cut short if it is long, and in backticks.
std::string quote(std::string_view text);

/// For a page: as much of a record or a value as fits a few lines.
std::string cut_short(std::string_view text);

/// "`a`, `b` or `c`", cut short if there are many.
std::string quote_list(std::span<const std::string> names, std::string_view conjunction);

/// "; did you mean `host`?" if a candidate is a likely spelling of `name`, else nothing.
std::string did_you_mean(std::string_view name, std::span<const std::string> candidates);

/// `did_you_mean`, or else "; `intro` `a`, `b` and `c`" if there are any candidates.
std::string suggest(std::string_view name, std::span<const std::string> candidates,
                    std::string_view intro);

/// "a.csv:3", or the source alone if the line is 0. A source that ends in `@` is followed by an
/// offset, as in "orders[2]@0".
std::string place_in(std::string_view source, std::int64_t line);

/// "1 event", "2 events".
std::string count_of(std::size_t count, std::string_view noun);
/// "1.5 KiB", "256.0 MiB".
std::string size_text(std::size_t bytes);

}  // namespace whilst
