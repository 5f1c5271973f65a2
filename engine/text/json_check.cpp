#include <simdjson.h>

#include <map>
#include <vector>

#include "engine/text/json.hpp"
#include "engine/text/wording.hpp"

namespace whilst {

namespace {

namespace json = simdjson::ondemand;

/// Of equal keys the last value wins, in the place of the first.
std::string without_repeated_keys(std::string_view object) {
  std::map<std::string_view, std::string_view> values;
  for (JsonItems items(object); items.next();) values[items.key()] = items.value();
  std::string text;
  for (JsonItems items(object); items.next();) {
    const auto member = values.extract(items.key());
    if (member)
      text.append(1, text.empty() ? '{' : ',')
          .append(member.key())
          .append(1, ':')
          .append(member.mapped());
  }
  return text + '}';
}

/// simdjson checks only what it is asked for, so this asks for everything but a number's value.
class Canonicalizer {
 public:
  explicit Canonicalizer(std::string& out) : out_(out) {}

  bool write(json::value value, std::size_t depth) {
    std::string_view token = value.raw_json_token();
    if (token.starts_with('{') || token.starts_with('[')) {
      too_deep_ = depth == kMaxJsonDepth;
      return !too_deep_ &&
             (token[0] == '{' ? write_object(value, depth + 1) : write_array(value, depth + 1));
    }
    if (token.starts_with('"')) {
      if (value.get_string().get(token) != simdjson::SUCCESS) return false;
      append_json_string(out_, token);
      return true;
    }
    token = token.substr(0, token.find_last_not_of(" \t\r\n") + 1);
    out_ += token;
    return token == "true" || token == "false" || token == "null" || is_json_number(token);
  }

  bool too_deep() const { return too_deep_; }

 private:
  void separate(std::size_t first) {
    if (out_.size() > first + 1) out_ += ',';
  }

  bool write_array(json::value array, std::size_t depth) {
    const std::size_t first = out_.size();
    out_ += '[';
    for (auto element : array.get_array()) {
      separate(first);
      if (element.error() != simdjson::SUCCESS || !write(element.value_unsafe(), depth))
        return false;
    }
    out_ += ']';
    return true;
  }

  bool write_object(json::value object, std::size_t depth) {
    const std::size_t first = out_.size();
    std::vector<std::string_view> keys;
    out_ += '{';
    for (auto member : object.get_object()) {
      separate(first);
      if (member.unescaped_key().get(keys.emplace_back()) != simdjson::SUCCESS) return false;
      append_json_string(out_, keys.back());
      out_ += ':';
      if (!write(member.value().value_unsafe(), depth)) return false;
    }
    out_ += '}';
    std::ranges::sort(keys);
    if (std::ranges::adjacent_find(keys) != keys.end()) {
      const std::string mended = without_repeated_keys(std::string_view(out_).substr(first));
      out_.resize(first);
      out_ += mended;
    }
    return true;
  }

  std::string& out_;
  bool too_deep_ = false;
};

}  // namespace

std::string_view canonicalize_json(std::string_view text, std::string& canonical) {
  thread_local json::parser parser;
  thread_local std::string padded;
  // Inside an array, a scalar at the top is read as any other is.
  padded.assign(1, '[').append(text).append(1, ']').append(simdjson::SIMDJSON_PADDING, ' ');
  mend_surrogates(padded);
  canonical.clear();
  json::document document;
  const simdjson::error_code error =
      parser.iterate(padded.data(), text.size() + 2, padded.size()).get(document);
  if (error == simdjson::UTF8_ERROR) return "is not UTF-8";
  constexpr std::string_view kInvalid = "is not valid JSON";
  if (error != simdjson::SUCCESS) return kInvalid;
  Canonicalizer writer(canonical);
  for (auto element : document.get_array()) {
    if (!canonical.empty() || element.error() != simdjson::SUCCESS) return kInvalid;
    if (!writer.write(element.value_unsafe(), 0))
      return writer.too_deep() ? "is nested more than 500 deep" : kInvalid;
  }
  const bool at_end = document.current_location().error() == simdjson::OUT_OF_BOUNDS;
  return at_end && !canonical.empty() ? "" : kInvalid;
}

void mend_surrogates(std::string& json) {
  constexpr std::size_t kEscapeSize = 6;
  const auto is_half = [&](std::size_t at, std::string_view second_digits) {
    return at + kEscapeSize <= json.size() && json.compare(at, 2, "\\u") == 0 &&
           (json[at + 2] == 'd' || json[at + 2] == 'D') &&
           second_digits.find(json[at + 3]) != std::string_view::npos;
  };
  for (std::size_t at = json.find('\\'); at != std::string::npos; at = json.find('\\', at + 2)) {
    const bool is_high = is_half(at, "89abAB");
    if (is_high && is_half(at + kEscapeSize, "cdefCDEF")) {
      at += kEscapeSize;
    } else if (is_high || is_half(at, "cdefCDEF")) {
      const bool is_hex = std::isxdigit(static_cast<unsigned char>(json[at + 4])) != 0 &&
                          std::isxdigit(static_cast<unsigned char>(json[at + 5])) != 0;
      if (is_hex) json.replace(at + 2, 4, "fffd");
    }
  }
}

bool is_json_number(std::string_view text) {
  const char* at = text.data();
  const char* const end = at + text.size();
  const auto take = [&](char c) {
    const bool found = at != end && *at == c;
    if (found) ++at;
    return found;
  };
  const auto digits = [&] {
    const char* const first = at;
    while (at != end && is_digit(*at)) ++at;
    return at != first;
  };
  take('-');
  if (!take('0') && !digits()) return false;
  if (take('.') && !digits()) return false;
  if (take('e') || take('E')) {
    if (!take('+')) take('-');
    if (!digits()) return false;
  }
  return at == end;
}

void minify_json(std::string_view json, std::string& minified) {
  std::size_t size = 0;
  minified.resize(json.size() + simdjson::SIMDJSON_PADDING);
  std::ignore = simdjson::minify(json.data(), json.size(), minified.data(), size);
  minified.resize(size);
}

bool is_utf8(std::string_view text) {
  constexpr std::size_t kShort = 32;
  const auto is_ascii = [](char c) { return static_cast<signed char>(c) >= 0; };
  return (text.size() <= kShort && std::ranges::all_of(text, is_ascii)) ||
         simdjson::validate_utf8(text.data(), text.size());
}

}  // namespace whilst
