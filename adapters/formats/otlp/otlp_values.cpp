#include "adapters/formats/otlp/otlp_values.hpp"

#include <boost/archive/iterators/base64_from_binary.hpp>
#include <boost/archive/iterators/transform_width.hpp>
#include <cmath>

#include "adapters/formats/protobuf/protobuf.hpp"
#include "engine/text/json.hpp"
#include "engine/text/numbers.hpp"

namespace whilst::otlp {
namespace {

constexpr int kMostDepth = 100;

enum AnyValue : std::uint8_t { kString = 1, kBool, kInteger, kDouble, kArray, kPairs, kBytes };

std::string base64_of(std::string_view bytes) {
  namespace iterators = boost::archive::iterators;
  using Encoder = iterators::base64_from_binary<iterators::transform_width<const char*, 6, 8>>;
  std::string text(Encoder(bytes.data()), Encoder(bytes.data() + bytes.size()));
  return text.append((3 - bytes.size() % 3) % 3, '=');
}

std::vector<std::string_view> items_of(std::string_view list) {
  std::vector<std::string_view> items;
  for_each_field(list, [&](const ProtoField& field) {
    if (field.number == 1) items.push_back(field.bytes);
  });
  return items;
}

void append_array(std::string& json, std::string_view list, int depth) {
  json += '[';
  for (const std::string_view item : items_of(list)) {
    if (json.back() != '[') json += ',';
    append_value(json, item, depth);
  }
  json += ']';
}

}  // namespace

std::string_view bytes_of(std::string_view message, std::uint32_t number) {
  std::string_view found;
  for_each_field(message, [&](const ProtoField& field) {
    if (field.number == number) found = field.bytes;
  });
  return found;
}

void append_text(std::string& json, std::string_view text) {
  const std::size_t first = json.size();
  json.resize(first + text.size() + 2, '"');
  char* out = &json[first + 1];
  std::uint8_t is_special = 0;
  for (const char c : text) {
    *out++ = c;
    is_special |=
        static_cast<std::uint8_t>(static_cast<unsigned char>(c) < ' ' || c == '"' || c == '\\');
  }
  if (is_special == 0) return;
  json.resize(first);
  append_json_string(json, text);
}

void append_real(std::string& json, double value) {
  const std::string text = written(write_real, value);
  json += std::isfinite(value) ? text : json_string(text);
}

void append_value(std::string& json, std::string_view message, int depth) {
  if (depth > kMostDepth) throw RunError("a value is nested more than 100 levels deep");
  ProtoField value;
  for_each_field(message, [&](const ProtoField& field) {
    if (field.number <= kBytes) value = field;
  });
  switch (value.number) {
    case kString: append_text(json, value.bytes); break;
    case kBool: json += value.word != 0 ? "true" : "false"; break;
    case kInteger: json += std::to_string(value.integer()); break;
    case kDouble: append_real(json, value.real()); break;
    case kArray: append_array(json, value.bytes, depth + 1); break;
    case kPairs: append_object(json, items_of(value.bytes), depth + 1); break;
    case kBytes: append_text(json, base64_of(value.bytes)); break;
    default: json += "null";
  }
}

void append_object(std::string& json, std::span<const std::string_view> pairs, int depth) {
  json += '{';
  for (const std::string_view pair : pairs) {
    std::array<std::string_view, 2> parts;
    for_each_field(pair, [&](const ProtoField& field) {
      if (field.number <= parts.size()) parts.at(field.number - 1) = field.bytes;
    });
    if (json.back() != '{') json += ',';
    append_text(json, parts[0]);
    json += ':';
    append_value(json, parts[1], depth);
  }
  json += '}';
}

}  // namespace whilst::otlp
