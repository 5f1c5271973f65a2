#pragma once

#include <variant>

#include "adapters/connectors/kafka/avro_reader.hpp"
#include "adapters/connectors/kafka/message.hpp"
#include "adapters/live/http_peer.hpp"

namespace whilst::kafka {

/// A registry with Confluent's API, whose messages begin with a zero and the four bytes of their
/// schema's number. Its requests wait, and throw Unavailable.
class SchemaRegistry {
 public:
  /// Throws QueryError if the option `registry` is missing.
  static void check_option(sql::Declaration& declared);
  /// Also if a variable or a file that the options name is not there.
  explicit SchemaRegistry(sql::Declaration declared);

  /// Makes JSON of its value, and of its key if that is Avro too.
  void translate(Message& message);
  /// Registers the schema for the topic's values. Returns what each of those begins with.
  const std::string& prefix_for(const std::string& topic, const std::string& schema);

 private:
  std::string json_of(std::string_view bytes);
  AvroReader& reader_of(std::uint32_t number);
  net::HttpAnswer ask(const std::string& path, const std::optional<std::string>& body);

  sql::Declaration declared_;
  net::Address address_;
  /// Or why that schema cannot be read.
  std::map<std::uint32_t, std::variant<std::unique_ptr<AvroReader>, std::string>> readers_;
  /// When it was found to have no such schema.
  std::map<std::uint32_t, std::chrono::steady_clock::time_point> unknown_;
  std::map<std::string, std::string> prefixes_;
};

}  // namespace whilst::kafka
