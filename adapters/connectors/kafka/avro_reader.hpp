#pragma once

#include <memory>

#include "adapters/connectors/kafka/avro_value.hpp"

namespace whilst::kafka {

/// Avro has no `$` in its names.
inline constexpr std::string_view kAvroEdgeField = "_edge";

/// Translates the data of one Avro schema into JSON. Logical types become what an input reads as
/// times, dates and numbers, and bytes their hexadecimal digits.
class AvroReader {
 public:
  /// Throws RunError if it is no schema, or contains itself.
  explicit AvroReader(std::string_view schema);

  /// Throws RunError if the bytes are not one datum of the schema.
  std::string json_of(std::string_view bytes);

  /// What the library does not keep of a schema.
  struct Meaning;

 private:
  std::shared_ptr<const Meaning> meaning_;
  AvroValue value_;
};

}  // namespace whilst::kafka
