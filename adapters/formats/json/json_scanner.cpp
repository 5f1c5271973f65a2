#include "adapters/formats/json/json_scanner.hpp"

#include <cctype>

#include "engine/vector/kernels.hpp"

namespace whilst {

void JsonLineScanner::begin(std::string_view lines) {
  text_ = lines.data();
  kernels::mark_json_stops(lines, stops_);
}

const char* JsonLineScanner::word(const char* at) {
  for (const std::string_view known : {"null", "true", "false"}) {
    if (std::string_view(at, known.size()) == known) return at + known.size();
  }
  return nullptr;
}

const char* JsonLineScanner::escaped_string(const char* stop) {
  const auto is_hex = [](unsigned char c) { return std::isxdigit(c) != 0; };
  for (; *stop == '\\'; stop = next_stop(stop + 2)) {
    switch (stop[1]) {
      case '"':
      case '\\':
      case 'b':
      case 'f':
      case 'n':
      case 'r':
      case 't': break;
      case 'u':
        if (!std::all_of(stop + 2, stop + 6, is_hex)) return nullptr;
        [[fallthrough]];
      case '/': form_ = Form::unknown; break;
      default: return nullptr;
    }
  }
  return *stop == '"' ? stop + 1 : nullptr;
}

const char* JsonLineScanner::nested(const char* at, bool finds_form) {
  form_ = finds_form ? Form::canonical : Form::unknown;
  keys_.clear();
  return items(at, 1);
}

inline const char* JsonLineScanner::past_noted_spaces(const char* at) {
  if (*at > ' ') return at;
  form_ = std::max(form_, Form::has_spaces);
  return past_spaces(at);
}

inline const char* JsonLineScanner::value(const char* at, std::size_t depth) {
  constexpr std::size_t kUsualDepth = 64;
  bool has_escapes = false;
  if (*at == '"') return string(at, has_escapes);
  if (*at == '{' || *at == '[') return depth < kUsualDepth ? items(at, depth + 1) : nullptr;
  return *at >= 'f' ? word(at) : number(at);
}

/// With its colon. A repeated one is not canonical.
inline const char* JsonLineScanner::key(const char* at, std::size_t first_key) {
  constexpr std::size_t kMostCompared = 32;
  bool has_escapes = false;
  const char* const end = *at == '"' ? string(at, has_escapes) : nullptr;
  if (end == nullptr) return nullptr;
  if (form_ != Form::unknown) {
    const auto earlier = std::span(keys_).subspan(first_key);
    const std::string_view own(at, end);
    if (earlier.size() == kMostCompared || std::ranges::count(earlier, own) > 0)
      form_ = Form::unknown;
    keys_.push_back(own);
  }
  at = past_noted_spaces(end);
  return *at == ':' ? past_noted_spaces(at + 1) : nullptr;
}

const char* JsonLineScanner::items(const char* at, std::size_t depth) {
  const char closing = *at == '{' ? '}' : ']';
  const std::size_t first_key = keys_.size();
  at = past_noted_spaces(at + 1);
  if (*at == closing) return at + 1;
  for (;; at = past_noted_spaces(at + 1)) {
    if (closing == '}') at = key(at, first_key);
    if (at != nullptr) at = value(at, depth);
    if (at == nullptr) return nullptr;
    at = past_noted_spaces(at);
    if (*at != ',') break;
  }
  keys_.resize(first_key);
  return *at == closing ? at + 1 : nullptr;
}

}  // namespace whilst
