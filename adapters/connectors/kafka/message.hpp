#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <whilst/time.hpp>

#include "adapters/connectors/kafka/client.hpp"

namespace whilst::kafka {

/// A message that has been fetched.
class Message {
 public:
  /// What a format that is not text has made of it.
  struct Translated {
    std::string text;
    std::optional<std::string> key{};
    /// Why it is a bad record, or nothing.
    std::string problem{};
  };

  explicit Message(rd_kafka_message_t* fetched);

  const rd_kafka_message_t& raw() const { return *raw_; }
  PartitionId partition() const { return raw_->partition; }
  std::int64_t offset() const { return raw_->offset; }
  /// kAlways if it has none.
  Time timestamp() const { return timestamp_; }
  std::string_view value() const { return {static_cast<const char*>(raw_->payload), raw_->len}; }
  std::optional<std::string_view> key() const;
  /// A JSON object.
  std::string headers() const;
  std::string_view text() const { return translated ? translated->text : value(); }

  std::unique_ptr<Translated> translated;
  /// The time that it shows its partition to have come to.
  Time progress;
  /// How many of its records an earlier run has taken.
  std::uint32_t taken = 0;
  /// Whether its records are dated after it was written, so that `progress` falls short of them.
  bool is_ahead = false;

 private:
  Owned<rd_kafka_message_t> raw_;
  Time timestamp_ = kAlways;
};

/// The bytes if they are UTF-8, and otherwise "0x" and their hexadecimal digits.
std::string text_or_hex(std::string_view bytes);

}  // namespace whilst::kafka
