#include "adapters/formats/records/framing.hpp"

#include <algorithm>
#include <charconv>

namespace whilst {
namespace {

/// One that a NUL ends may have several lines, as Python's with a traceback does.
std::size_t end_of_message(std::string_view text) {
  const std::size_t end = text.find_first_of(std::string_view("\n\0", 2));
  if (end == std::string_view::npos || text[end] == '\0' || !text.starts_with('<')) return end;
  const std::size_t nul = text.substr(0, text.find("\n<", end)).find('\0', end);
  return nul == std::string_view::npos ? end : nul;
}

}  // namespace

std::optional<Frame> Framer::next(std::string_view text, bool is_last) {
  if (text.empty()) return std::nullopt;
  if (framing_ == Framing::whole) return Frame{text, text.size()};
  if (framing_ == Framing::lines) return next_line(text, is_last);

  std::uint32_t length = 0;
  const auto [past, error] = std::from_chars(text.begin(), text.end(), length);
  const std::string_view rest(past, text.end());
  const bool has_digits = error == std::errc();
  if (has_digits && rest.size() < 2 && !is_last && !rest.ends_with('\n')) return std::nullopt;
  // A line of a file may begin with a number too, but never goes on with a priority.
  if (has_digits && rest.starts_with(" <")) {
    const std::string_view message = rest.substr(1, length);
    if (message.size() < length && !is_last) return std::nullopt;
    return Frame{message, text.size() - rest.size() + 1 + message.size()};
  }
  const std::size_t end = end_of_message(text);
  if (end == std::string_view::npos && !is_last) return std::nullopt;
  return Frame{text.substr(0, end), std::min(end, text.size() - 1) + 1};
}

std::optional<Frame> Framer::next_line(std::string_view text, bool is_last) {
  std::size_t end = text.find(line_end_);
  if (end == std::string_view::npos && !is_last) return std::nullopt;
  // A file with no line feed at all may have been saved with carriage returns.
  if (end == std::string_view::npos && is_first_) end = text.find(line_end_ = '\r');
  is_first_ = false;
  return Frame{text.substr(0, end), std::min(end, text.size() - 1) + 1};
}

}  // namespace whilst
