#include "adapters/connectors/kafka/avro_reader.hpp"

#include <fmt/format.h>

#include <boost/algorithm/hex.hpp>
#include <cmath>
#include <map>
#include <nlohmann/json.hpp>
#include <vector>

#include "adapters/formats/records/wire_fields.hpp"
#include "engine/text/json.hpp"
#include "engine/text/times.hpp"
#include "engine/text/wording.hpp"

namespace whilst::kafka {

struct AvroReader::Meaning {
  /// For a time or a date: the nanoseconds in one.
  std::int64_t unit = 0;
  /// For a decimal.
  std::optional<int> scale{};
  /// Of a record's fields, a union's branches, or the items of an array or a map.
  std::vector<std::shared_ptr<const Meaning>> parts{};
};

namespace {

using Meaning = AvroReader::Meaning;
using Json = nlohmann::json;

/// Reads a schema. Each name that it has met stands for null until its definition has ended.
class Meanings {
 public:
  std::shared_ptr<const Meaning> of(const Json& schema, const std::string& space) {
    if (schema.is_string()) return named(schema, space);
    auto meaning = std::make_shared<Meaning>();
    if (schema.is_array()) {
      for (const Json& branch : schema) meaning->parts.push_back(of(branch, space));
      return meaning;
    }
    const std::string name =
        schema.contains("name") ? full_name(schema["name"], schema.value("namespace", space)) : "";
    const std::string inner = name.empty() ? space : name.substr(0, name.rfind('.'));
    if (!name.empty()) known_[name] = nullptr;
    for (const Json& field : schema.value("fields", Json::array()))
      meaning->parts.push_back(of(field.at("type"), inner));
    for (const char* key : {"items", "values"}) {
      if (schema.contains(key)) meaning->parts.push_back(of(schema[key], inner));
    }
    read_logical_type(schema, *meaning);
    if (!name.empty()) known_[name] = meaning;
    return meaning;
  }

 private:
  static std::string full_name(const std::string& name, const std::string& space) {
    return name.find('.') == std::string::npos ? space + '.' + name : name;
  }

  static void read_logical_type(const Json& schema, Meaning& meaning) {
    const std::string logical = schema.value("logicalType", "");
    if (logical == "decimal") meaning.scale = schema.value("scale", 0);
    if (logical == "date") meaning.unit = kOneDay;
    if (logical.ends_with("timestamp-millis")) meaning.unit = 1'000'000;
    if (logical.ends_with("timestamp-micros")) meaning.unit = 1000;
    if (logical.ends_with("timestamp-nanos")) meaning.unit = 1;
  }

  std::shared_ptr<const Meaning> named(const std::string& name, const std::string& space) {
    const auto found = known_.find(full_name(name, space));
    if (found == known_.end()) return std::make_shared<Meaning>();
    if (!found->second) throw RunError(quote(name) + " contains itself, which is not supported");
    return found->second;
  }

  std::map<std::string, std::shared_ptr<const Meaning>> known_;
};

std::shared_ptr<const Meaning> meaning_of(std::string_view schema) {
  try {
    return Meanings().of(Json::parse(schema), "");
  } catch (const Json::exception&) {
    throw RunError("it is not Avro's");
  }
}

void append_count(std::int64_t count, const Meaning& meaning, std::string& json) {
  const WideTime nanoseconds = WideTime{count} * meaning.unit;
  const Parsed time = time_in_range(nanoseconds);
  if (nanoseconds >= WideTime{kEpochOfLastYear} * kSecond) {
    json += R"("9999-12-31")";
  } else if (meaning.unit == 0 || !time.has_value()) {
    json += std::to_string(count);
  } else {
    append_json_string(json,
                       written(meaning.unit == kOneDay ? write_date : write_timestamp, time.value));
  }
}

void append_real(double value, std::string& json) {
  const std::string text = written(write_real, value);
  json += std::isfinite(value) ? text : json_string(text);
}

/// A decimal's bytes are its units, in two's complement with the highest first.
void append_bytes(std::string_view bytes, const Meaning& meaning, std::string& json) {
  if (!meaning.scale) {
    append_json_string(json, boost::algorithm::hex_lower(std::string(bytes)));
    return;
  }
  if (bytes.size() > sizeof(Decimal::Units) || *meaning.scale > Decimal::kMaxDigits)
    throw RunError("a decimal has more than 38 digits");
  Decimal::Units units = !bytes.empty() && static_cast<unsigned char>(bytes[0]) >= 0x80 ? -1 : 0;
  for (const char byte : bytes) units = units * 256 + static_cast<unsigned char>(byte);
  json += Decimal(units, *meaning.scale).to_string();
}

void append_json(avro_value_t* value, const Meaning& meaning, std::string& json);

void append_parts(avro_value_t* value, const Meaning& meaning, std::string& json) {
  const avro_type_t type = avro_value_get_type(value);
  std::size_t count = 0;
  check_avro(avro_value_get_size(value, &count));
  json += type == AVRO_ARRAY ? '[' : '{';
  for (std::size_t i = 0; i < count; ++i) {
    avro_value_t part{};
    const char* name = nullptr;
    check_avro(avro_value_get_by_index(value, i, &part, &name));
    if (i > 0) json += ',';
    if (type != AVRO_ARRAY) {
      append_json_string(json, type == AVRO_RECORD && name == kAvroEdgeField ? kEdgeField : name);
      json += ':';
    }
    append_json(&part, *meaning.parts.at(type == AVRO_RECORD ? i : 0), json);
  }
  json += type == AVRO_ARRAY ? ']' : '}';
}

void append_branch(avro_value_t* value, const Meaning& meaning, std::string& json) {
  int number = 0;
  avro_value_t branch{};
  check_avro(avro_value_get_discriminant(value, &number));
  check_avro(avro_value_get_current_branch(value, &branch));
  append_json(&branch, *meaning.parts.at(static_cast<std::size_t>(number)), json);
}

void append_symbol(avro_value_t* value, std::string& json) {
  int number = 0;
  check_avro(avro_value_get_enum(value, &number));
  avro_schema_t schema = avro_value_get_schema(value);
  if (number < 0 || number >= avro_schema_enum_number_of_symbols(schema))
    throw RunError(fmt::format("an enum has no symbol {}", number));
  append_json_string(json, avro_schema_enum_get(schema, number));
}

/// For a getter of the library's.
template <class T>
T got(avro_value_t* value, int (*get)(const avro_value_iface_t*, const void*, T*)) {
  T result{};
  check_avro(get(value->iface, value->self, &result));
  return result;
}

template <class T>
std::string_view got(avro_value_t* value,
                     int (*get)(const avro_value_iface_t*, const void*, const T**, std::size_t*)) {
  const T* bytes = nullptr;
  std::size_t size = 0;
  check_avro(get(value->iface, value->self, &bytes, &size));
  return {static_cast<const char*>(bytes), size};
}

void append_json(avro_value_t* value, const Meaning& meaning, std::string& json) {
  const avro_value_iface_t& calls = *value->iface;
  switch (avro_value_get_type(value)) {
    case AVRO_NULL: json += "null"; break;
    case AVRO_BOOLEAN: json += got(value, calls.get_boolean) != 0 ? "true" : "false"; break;
    case AVRO_INT32: append_count(got(value, calls.get_int), meaning, json); break;
    case AVRO_INT64: append_count(got(value, calls.get_long), meaning, json); break;
    case AVRO_DOUBLE: append_real(got(value, calls.get_double), json); break;
    // The shortest digits that stand for it, so that 0.1 stays 0.1.
    case AVRO_FLOAT:
      append_real(*parse_real(fmt::to_string(got(value, calls.get_float))), json);
      break;
    case AVRO_BYTES: append_bytes(got(value, calls.get_bytes), meaning, json); break;
    case AVRO_FIXED: append_bytes(got(value, calls.get_fixed), meaning, json); break;
    case AVRO_STRING: {
      const std::string_view with_nul = got(value, calls.get_string);
      append_json_string(json, with_nul.substr(0, with_nul.size() - 1));
      break;
    }
    case AVRO_ENUM: append_symbol(value, json); break;
    case AVRO_UNION: append_branch(value, meaning, json); break;
    default: append_parts(value, meaning, json); break;
  }
}

}  // namespace

AvroReader::AvroReader(std::string_view schema) : meaning_(meaning_of(schema)), value_(schema) {}

std::string AvroReader::json_of(std::string_view bytes) {
  value_.read(bytes);
  std::string json;
  append_json(value_.get(), *meaning_, json);
  return json;
}

}  // namespace whilst::kafka
