#include "engine/text/json.hpp"

#include <fmt/core.h>

#include <charconv>
#include <cmath>

#include "engine/text/times.hpp"

namespace whilst {

namespace {

constexpr std::string_view kPlain = "\"\\\n\r\t\b\f";
constexpr std::string_view kEscaped = "\"\\nrtbf";
constexpr std::size_t kNone = std::string_view::npos;

}  // namespace

Json::Json(std::string_view text) {
  if (const std::string_view problem = canonicalize_json(text, text_); !problem.empty())
    throw RunError(fmt::format("the text {}", problem));
}

std::string json_escape(char c) {
  const std::size_t known = kPlain.find(c);
  return known == kNone ? fmt::format("\\u{:04x}", static_cast<int>(c))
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
    case Type::duration: return written(write_scaled, value.integer(), kSecond);
    case Type::real:
      return std::isfinite(value.real()) ? value.to_sql() : json_string(value.to_sql());
    default: return value.to_sql();
  }
}

std::string json_unquoted(std::string_view json) {
  if (!json.starts_with('"')) return std::string(json);
  std::string text;
  for (std::size_t at = 1; at + 1 < json.size(); ++at) {
    if (json[at] != '\\') {
      text += json[at];
    } else if (const std::size_t known = kEscaped.find(json[++at]); known != kNone) {
      text += kPlain[known];
    } else {
      const std::string_view digits = json.substr(at + 1, 4);
      std::from_chars(digits.begin(), digits.end(), *text.insert(text.end(), '\0'), 16);
      at += digits.size();
    }
  }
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
      at_ += static_cast<std::size_t>(c == '\\');
      in_string_ = c != '"';
      if (!in_string_ && depth_ == 0) return found(at_ + 1);
    } else if (depth_ == 0 && at_ > 0) {
      if (std::string_view(",:[]{}\" \t\r\n").find(c) != kNone) return found(at_);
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
  const std::string_view value = rest_.substr(0, JsonScanner().length(rest_).value_or(kNone));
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
