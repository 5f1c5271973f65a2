// Only the Kafka connector can speak Avro, since it has the schemas. It translates to and from JSON
// Lines, which is what a recording keeps and any other output gets.

#include "adapters/formats/format.hpp"
#include "adapters/formats/json/json_encoders.hpp"

namespace whilst {

Format jsonl_format();

Format avro_format() {
  const auto read = [](sql::Declaration& declared, std::span<const std::string> files) {
    if (declared.place && !is_topic(declared.place))
      declared.place->at.fail("Avro is read from a Kafka topic, with a schema registry");
    return jsonl_format().read(declared, files);
  };
  return {.name = "avro",
          .read = read,
          .write = writing_with(make_jsonl_encoder),
          .is_for_connector = true};
}

}  // namespace whilst
