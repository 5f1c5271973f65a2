#include "engine/text/json.hpp"

#include <fmt/core.h>
#include <utf8proc.h>

#include <charconv>
#include <cmath>

#include "engine/text/times.hpp"

namespace whilst {

namespace {

constexpr std::string_view kPlain = "\"\\\n\r\t\b\f";
constexpr std::string_view kEscaped = "\"\\nrtbf";

/// Of an escape with four digits, or of a surrogate pair of them. Half of a pair gives U+FFFD.
std::int32_t take_code_point(std::string_view& text) {
  const auto unit_at = [&](std::size_t at) {
    const std::string_view escape = text.substr(std::min(at, text.size()), 6);
    std::int32_t unit = 0;
    if (escape.starts_with("\\u")) std::from_chars(escape.begin() + 2, escape.end(), unit, 16);
    return unit;
  };
  const std::int32_t first = unit_at(0);
  const bool is_half = first >= 0xD800 && first <= 0xDFFF;
  const std::int32_t second = is_half ? unit_at(6) : 0;
  const bool is_pair = first < 0xDC00 && second >= 0xDC00 && second <= 0xDFFF;
  text.remove_prefix(std::min<std::size_t>(is_pair ? 12 : 6, text.size()));
  if (is_pair) return 0x10000 + (first - 0xD800) * 0x400 + (second - 0xDC00);
  return is_half ? 0xFFFD : first;
}

/// Of a string that `at` is in. With none it is the text's size, or one more after a backslash.
std::size_t closing_quote(std::string_view text, std::size_t at) {
  while (at < text.size()) {
    const std::size_t quote = std::min(text.find('"', at), text.size());
    if (quote == at || text[quote - 1] != '\\') return quote;
    for (std::size_t escape = 0;
         (escape = text.substr(0, quote).find('\\', at)) != std::string_view::npos;)
      at = escape + 2;
    if (at <= quote) return quote;
  }
  return at;
}

}  // namespace

Json::Json(std::string_view text) {
  if (const std::string_view problem = canonicalize_json(text, text_); !problem.empty())
    throw RunError(fmt::format("the text {}", problem));
}

std::string json_escape(char c) {
  const std::size_t known = kPlain.find(c);
  return known == std::string_view::npos ? fmt::format("\\u{:04x}", static_cast<int>(c))
                                         : std::string{'\\', kEscaped[known]};
}

std::string json_string(std::string_view value) {
  std::string text;
  append_json_string(text, value);
  return text;
}

std::string to_json(const Value& value) {
  switch (value.is_null() ? Type::null : value.type()) {
    case Type::null: return "null";
    case Type::json: return value.string();
    case Type::string:
    case Type::uuid: return json_string(value.string());
    case Type::timestamp: return json_string(written(write_timestamp, value.integer()));
    case Type::date: return json_string(written(write_date, value.integer()));
    case Type::duration: return written(write_scaled, value.integer(), kSecond);
    case Type::real:
      return std::isfinite(value.real()) ? value.to_sql() : json_string(value.to_sql());
    default: return value.to_sql();
  }
}

char* unescape_json(std::string_view escaped, char* out) {
  for (;;) {
    const std::string_view plain = escaped.substr(0, escaped.find('\\'));
    out += plain.copy(out, plain.size());
    escaped.remove_prefix(plain.size());
    if (escaped.size() < 2) return out;
    if (escaped[1] == 'u') {
      out += utf8proc_encode_char(take_code_point(escaped), reinterpret_cast<std::uint8_t*>(out));
      continue;
    }
    const std::size_t known = kEscaped.find(escaped[1]);
    *out++ = known == std::string_view::npos ? escaped[1] : kPlain[known];
    escaped.remove_prefix(2);
  }
}

std::string json_unquoted(std::string_view json) {
  if (!json.starts_with('"')) return std::string(json);
  std::string text(json.size(), '\0');
  const char* const end = unescape_json(json.substr(1, json.size() - 2), text.data());
  text.resize(static_cast<std::size_t>(end - text.data()));
  return text;
}

std::optional<std::size_t> JsonScanner::length(std::string_view text) {
  const auto found = [&](std::size_t length) {
    *this = {};
    return length;
  };
  for (; at_ < text.size(); ++at_) {
    const char c = text[at_];
    if (in_string_) {
      at_ = closing_quote(text, at_);
      if (at_ >= text.size()) break;
      in_string_ = false;
      if (depth_ == 0) return found(at_ + 1);
    } else if (depth_ == 0 && at_ > 0) {
      if (std::string_view(",:[]{}\" \t\r\n").find(c) != std::string_view::npos) return found(at_);
    } else if (c == '{' || c == '[') {
      ++depth_;
    } else if (c == '}' || c == ']') {
      if (depth_ <= 1) return found(at_ + 1);
      --depth_;
    } else {
      in_string_ = c == '"';
    }
  }
  return std::nullopt;
}

JsonItems::JsonItems(std::string_view json) : is_object_(json.starts_with('{')) {
  if (json.size() > 2 && (is_object_ || json.starts_with('['))) rest_ = json.substr(1);
}

/// A value, and the punctuation after it.
std::string_view JsonItems::take() {
  const std::string_view value =
      rest_.substr(0, JsonScanner().length(rest_).value_or(std::string_view::npos));
  rest_.remove_prefix(std::min(value.size() + 1, rest_.size()));
  return value;
}

bool JsonItems::next() {
  if (rest_.empty()) return false;
  if (is_object_) key_ = take();
  value_ = take();
  return true;
}

std::string_view json_member(std::string_view json, std::string_view key) {
  for (JsonItems items(json); json.starts_with('{') && items.next();) {
    if (items.key() == key) return items.value();
  }
  return {};
}

std::string_view json_element(std::string_view json, std::int64_t index) {
  if (index < 0) index += json_size(json);
  for (JsonItems items(json); json.starts_with('[') && index >= 0 && items.next(); --index) {
    if (index == 0) return items.value();
  }
  return {};
}

std::int64_t json_size(std::string_view json) {
  std::int64_t size = 0;
  for (JsonItems items(json); items.next();) ++size;
  return size;
}

}  // namespace whilst
