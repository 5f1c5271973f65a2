#include "adapters/connectors/kafka/avro_writer.hpp"

#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <bit>
#include <nlohmann/json.hpp>

#include "engine/text/times.hpp"
#include "engine/text/wording.hpp"

namespace whilst::kafka {
namespace {

using OrderedJson = nlohmann::ordered_json;

OrderedJson avro_type_of(Type type, std::int64_t unit) {
  const auto logical = [](const char* base, const char* name) {
    return OrderedJson{{"type", base}, {"logicalType", name}};
  };
  if (is_decimal(type)) {
    OrderedJson decimal = logical("bytes", "decimal");
    decimal.update({{"precision", precision_of(type)}, {"scale", scale_of(type)}});
    return decimal;
  }
  switch (type) {
    case Type::boolean: return "boolean";
    case Type::integer: return "long";
    case Type::real:
    case Type::duration: return "double";
    case Type::uuid: return logical("string", "uuid");
    case Type::date: return logical("int", "date");
    case Type::timestamp:
      if (unit == 1) return logical("long", "timestamp-nanos");
      return logical("long", unit == 1000 ? "timestamp-micros" : "timestamp-millis");
    default: return "string";
  }
}

std::string schema_of(const OutputFormat& format, std::int64_t unit) {
  static const RE2 allowed(R"([A-Za-z_]\w*)");
  const RecordLayout& layout = format.layout();
  const std::vector<std::string> names = layout.names();
  const std::size_t leading = names.size() - layout.columns.size();
  const Type time = layout.time_kind == TimeKind::calendar ? Type::timestamp : Type::integer;
  OrderedJson fields = OrderedJson::array();
  for (std::size_t i = 0; i < names.size(); ++i) {
    std::string name = names[i];
    Type type = i < leading ? time : layout.columns[i - leading].type;
    if (i < leading && name.starts_with('$'))
      std::tie(name[0], type) = std::pair('_', Type::string);
    if (!RE2::FullMatch(name, allowed))
      format.name().at.fail(
          fmt::format("Avro cannot have the name {}; give another with AS", quote(name)));
    fields.push_back({{"name", name},
                      {"type", OrderedJson::array({"null", avro_type_of(type, unit)})},
                      {"default", nullptr}});
  }
  return OrderedJson{
      {"type", "record"}, {"name", "Result"}, {"namespace", "whilst"}, {"fields", fields}}
      .dump();
}

/// Rounded down. "Never" is the last day of the year 9999, if the count can hold that.
std::int64_t count_of_units(Time time, std::int64_t unit) {
  if (time == kForever && unit > 1)
    return static_cast<std::int64_t>(WideTime{kEpochOfForever} * kSecond / unit);
  return time / unit - (time % unit < 0 ? 1 : 0);
}

}  // namespace

AvroWriter::AvroWriter(const OutputFormat& format, std::int64_t unit)
    : unit_(unit), schema_(schema_of(format, unit)), value_(schema_) {}

std::string_view AvroWriter::write(std::span<const Column> fields, std::size_t row) {
  for (std::size_t i = 0; i < fields.size(); ++i) {
    avro_value_t field{};
    avro_value_t branch{};
    check_avro(avro_value_get_by_index(value_.get(), i, &field, nullptr));
    check_avro(avro_value_set_branch(&field, fields[i].is_null(row) ? 0 : 1, &branch));
    if (!fields[i].is_null(row)) check_avro(set(&branch, fields[i], row));
  }
  value_.write(bytes_);
  return bytes_;
}

/// Returns the library's status.
int AvroWriter::set(avro_value_t* value, const Column& column, std::size_t row) const {
  if (is_decimal(column.type())) {
    auto bytes =
        std::bit_cast<std::array<char, sizeof(Decimal::Units)>>(column.decimal(row).units());
    std::ranges::reverse(bytes);
    return avro_value_set_bytes(value, bytes.data(), bytes.size());
  }
  if (holds_text(column.type())) {
    const std::string text(column.string(row));
    return avro_value_set_string_len(value, text.c_str(), text.size() + 1);
  }
  const std::int64_t word = column.integer(row);
  switch (column.type()) {
    case Type::boolean: return avro_value_set_boolean(value, word != 0 ? 1 : 0);
    case Type::real: return avro_value_set_double(value, column.real(row));
    case Type::duration: return avro_value_set_double(value, static_cast<double>(word) / kSecond);
    case Type::date:
      return avro_value_set_int(value, static_cast<int>(count_of_units(word, kOneDay)));
    case Type::timestamp: return avro_value_set_long(value, count_of_units(word, unit_));
    default: return avro_value_set_long(value, word);
  }
}

}  // namespace whilst::kafka
