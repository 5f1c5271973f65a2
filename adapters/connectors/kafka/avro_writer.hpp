#pragma once

#include "adapters/connectors/kafka/avro_value.hpp"
#include "adapters/formats/output_format.hpp"

namespace whilst::kafka {

/// Writes an output's records in Avro's binary encoding, with a schema in which any field may be
/// null.
class AvroWriter {
 public:
  /// Throws QueryError for a name that Avro cannot have. `unit` is the nanoseconds in one of a
  /// timestamp.
  AvroWriter(const OutputFormat& format, std::int64_t unit);

  const std::string& schema() const { return schema_; }
  std::int64_t unit() const { return unit_; }
  /// `fields` are as RecordLayout gives them. The result lasts until the next call.
  std::string_view write(std::span<const Column> fields, std::size_t row);

 private:
  int set(avro_value_t* value, const Column& column, std::size_t row) const;

  std::int64_t unit_;
  std::string schema_;
  AvroValue value_;
  std::string bytes_;
};

}  // namespace whilst::kafka
