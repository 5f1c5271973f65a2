#pragma once

#include <avro.h>

#include <string>

namespace whilst::kafka {

/// Throws RunError with the library's message, unless the status is 0.
void check_avro(int status);

/// Room for one datum of a schema, in Apache's library.
class AvroValue {
 public:
  /// Throws RunError if that is no schema.
  explicit AvroValue(std::string_view schema);
  AvroValue(const AvroValue&) = delete;
  AvroValue& operator=(const AvroValue&) = delete;
  ~AvroValue();

  avro_value_t* get() { return &value_; }
  /// In the binary encoding. Throws RunError unless the bytes are exactly one datum.
  void read(std::string_view bytes);
  void write(std::string& bytes);

 private:
  void renew();

  avro_value_t value_{};
};

}  // namespace whilst::kafka
