#pragma once

#include <map>

#include "adapters/sql/script.hpp"

namespace whilst::kafka {

/// librdkafka's settings, by name.
using Properties = std::map<std::string, std::string>;

/// Where a topic is, and how to be let in.
class Topic {
 public:
  /// Checks the place and the options, but looks for no secret or file.
  explicit Topic(sql::Declaration& declared);

  const std::string& name() const { return name_; }
  const std::string& address() const { return address_; }
  /// Throws QueryError if a variable or a file that the options name is not there.
  Properties properties() const;

 private:
  std::string address_;
  std::string brokers_;
  std::string name_;
  Settings settings_;
  std::optional<std::string> mechanism_;
  bool is_encrypted_;
};

}  // namespace whilst::kafka
