#include "adapters/formats/arrow/arrow_type.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cstring>
#include <deque>

namespace whilst {
namespace {

constexpr const char* kExtensionKey = "ARROW:extension:name";
constexpr std::size_t kDeepestType = 100;

/// Metadata is a count of pairs, and then each key and value after its length.
std::map<std::string, std::string> read_metadata(const char* metadata) {
  if (metadata == nullptr) return {};
  const auto take_length = [&] {
    std::uint32_t length = 0;
    std::memcpy(&length, std::exchange(metadata, metadata + sizeof length), sizeof length);
    return length;
  };
  const auto take_text = [&] {
    const std::uint32_t length = take_length();
    return std::string_view(std::exchange(metadata, metadata + length), length);
  };
  std::map<std::string, std::string> all;
  for (std::uint32_t pairs = take_length(); pairs > 0; --pairs) {
    const std::string_view key = take_text();
    all.emplace(key, take_text());
  }
  return all;
}

std::string write_metadata(const std::map<std::string, std::string>& metadata) {
  std::string bytes;
  const auto put_length = [&](std::size_t length) {
    const auto word = std::bit_cast<std::array<char, 4>>(static_cast<std::uint32_t>(length));
    bytes.append(word.data(), word.size());
  };
  put_length(metadata.size());
  for (const auto& [key, value] : metadata) {
    put_length(key.size());
    bytes += key;
    put_length(value.size());
    bytes += value;
  }
  return bytes;
}

/// With more than 38 digits there may be, some room is left before the point.
Type type_of_decimal(int precision, int scale) {
  constexpr int kScaleOfWide = 18;
  const int digits = std::max(precision - std::min(scale, 0), scale);
  if (digits <= Decimal::kMaxDigits) return decimal_type(digits, std::max(scale, 0));
  return decimal_type(Decimal::kMaxDigits, std::clamp(scale, 0, kScaleOfWide));
}

ArrowType arrow_type_of(const Field& field, const std::string& zone) {
  switch (field.type) {
    case Type::null: return {"n", field.name};
    case Type::boolean: return {"b", field.name};
    case Type::integer: return {"l", field.name};
    case Type::real: return {"g", field.name};
    case Type::string: return {"U", field.name};
    case Type::timestamp: return {"tsn:" + zone, field.name};
    case Type::duration: return {"tDn", field.name};
    case Type::json: return {"U", field.name, {{kExtensionKey, "arrow.json"}}};
    case Type::uuid: return {"w:16", field.name, {{kExtensionKey, "arrow.uuid"}}};
    case Type::date: return {"tdD", field.name};
  }
  return {fmt::format("d:{},{}", precision_of(field.type), scale_of(field.type)), field.name};
}

/// The `private_data` of a schema or an array. A child may be moved out, and released by itself.
template <class T, class Own>
struct Exported {
  Own own;
  std::deque<Released<T>> below{};
  std::vector<T*> children{};

  T* add() { return below.emplace_back().get(); }
  static void release(T* exported) {
    delete static_cast<Exported*>(exported->private_data);
    exported->release = nullptr;
  }
};

}  // namespace

ArrowType ArrowType::of(const ArrowSchema& schema, std::size_t depth) {
  if (depth > kDeepestType)
    throw RunError(fmt::format("a column is nested more than {} deep", kDeepestType));
  ArrowType type{schema.format, schema.name != nullptr ? schema.name : "",
                 read_metadata(schema.metadata), schema.flags};
  for (std::int64_t i = 0; i < schema.n_children; ++i)
    type.children.push_back(of(*schema.children[i], depth + 1));
  if (schema.dictionary != nullptr)
    type.dictionary = std::make_shared<const ArrowType>(of(*schema.dictionary, depth + 1));
  return type;
}

ArrowType ArrowType::of(const Schema& columns, const std::string& zone) {
  ArrowType type{.format = "+s", .flags = 0};
  for (const Field& field : columns) type.children.push_back(arrow_type_of(field, zone));
  return type;
}

void ArrowType::to_arrow(ArrowSchema* schema) const {
  using Data = Exported<ArrowSchema, std::array<std::string, 3>>;
  auto data = std::make_unique<Data>(std::array{format, name, write_metadata(metadata)});
  for (const ArrowType& child : children) child.to_arrow(data->children.emplace_back(data->add()));
  ArrowSchema* values = dictionary ? data->add() : nullptr;
  if (dictionary) dictionary->to_arrow(values);
  *schema = {data->own[0].c_str(),
             data->own[1].c_str(),
             metadata.empty() ? nullptr : data->own[2].data(),
             flags,
             std::ssize(children),
             data->children.data(),
             values,
             Data::release,
             data.release()};
}

std::string_view ArrowType::extension() const {
  const auto found = metadata.find(kExtensionKey);
  return found == metadata.end() ? std::string_view() : found->second;
}

Type ArrowType::type() const {
  if (dictionary) return dictionary->type();
  if (format == "+r") return children.at(1).type();
  if (format.starts_with('+') || extension() == "arrow.json") return Type::json;
  if (format == "w:16" && extension() == "arrow.uuid") return Type::uuid;
  if (format == "b" || extension() == "arrow.bool8") return Type::boolean;
  if (format == "n") return Type::null;
  if (format.find_first_not_of("cCsSiIlL") == std::string::npos) return Type::integer;
  if (format == "e" || format == "f" || format == "g") return Type::real;
  if (format.starts_with("d:")) return type_of_decimal(parameters().at(0), parameters().at(1));
  if (format.starts_with("td")) return Type::date;
  if (format.starts_with("ts")) return Type::timestamp;
  return format.starts_with('t') ? Type::duration : Type::string;
}

bool ArrowType::is_local_time() const {
  if (dictionary) return dictionary->is_local_time();
  if (format == "+r") return children.at(1).is_local_time();
  return format.starts_with("ts") && format.ends_with(':');
}

std::vector<int> ArrowType::parameters() const {
  std::vector<int> numbers;
  for (std::size_t at = format.find(':'); at != std::string::npos; at = format.find(',', at + 1))
    std::from_chars(&format[at + 1], std::to_address(format.end()), numbers.emplace_back());
  return numbers;
}

SharedArray share(ArrowArray& array) {
  const auto owner = std::make_shared<const Released<ArrowArray>>(array);
  return {owner, owner->get()};
}

ArrayParts ArrayParts::of(const ArrowArray& array, const std::shared_ptr<const void>& owner) {
  ArrayParts parts{array.length, array.null_count, array.offset};
  parts.buffers.assign(array.buffers, array.buffers + array.n_buffers);
  for (std::int64_t i = 0; i < array.n_children; ++i)
    parts.children.push_back(of(*array.children[i], owner));
  if (array.dictionary != nullptr) parts.dictionary.push_back(of(*array.dictionary, owner));
  parts.owners = {owner};
  return parts;
}

void ArrayParts::to_arrow(ArrowArray* array) && {
  using Data = Exported<ArrowArray, ArrayParts>;
  auto data = std::make_unique<Data>(std::move(*this));
  ArrayParts& own = data->own;
  for (ArrayParts& child : own.children)
    std::move(child).to_arrow(data->children.emplace_back(data->add()));
  ArrowArray* values = own.dictionary.empty() ? nullptr : data->add();
  if (values != nullptr) std::move(own.dictionary[0]).to_arrow(values);
  *array = {own.length,
            own.null_count,
            own.offset,
            std::ssize(own.buffers),
            std::ssize(own.children),
            own.buffers.data(),
            data->children.data(),
            values,
            Data::release,
            data.release()};
}

}  // namespace whilst
