#pragma once

#include "adapters/connectors/kafka/client.hpp"

namespace whilst::kafka {

/// The option `since` or `until`: a place in each of a topic's partitions.
class Bound {
 public:
  /// Nothing if the option is not given.
  static std::optional<Bound> read(Settings& settings, std::string_view option);

  /// In milliseconds from 1970, if it is given as a time.
  std::optional<std::int64_t> time() const { return time_; }
  /// For every partition. It may be RD_KAFKA_OFFSET_BEGINNING or RD_KAFKA_OFFSET_END.
  std::optional<std::int64_t> offset() const { return offset_; }
  const Offsets& each() const { return each_; }

  /// As far as it names them. `ends` has every partition's end.
  Offsets offsets(Client& client, const Offsets& ends) const;

  bool is_earliest() const { return offset_ == RD_KAFKA_OFFSET_BEGINNING; }

 private:
  std::optional<std::int64_t> time_;
  std::optional<std::int64_t> offset_;
  Offsets each_;
};

}  // namespace whilst::kafka
