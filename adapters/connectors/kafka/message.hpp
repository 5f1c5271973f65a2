#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>
#include <whilst/time.hpp>

#include "adapters/connectors/kafka/client.hpp"

namespace whilst::kafka {

/// A message that has been fetched.
class Message {
 public:
  struct Header {
    std::string_view name;
    bool has_value = false;
    std::string_view value{};

    auto fields() { return std::tie(name, has_value, value); }
  };

  /// One that another client has fetched, and that outlives the Message.
  struct Foreign {
    PartitionId partition = 0;
    std::int64_t offset = 0;
    std::int64_t milliseconds = -1;
    bool has_key = false;
    std::string_view key{};
    std::string_view value{};
    std::vector<Header> headers{};

    auto fields() {
      return std::tie(partition, offset, milliseconds, has_key, key, value, headers);
    }
  };

  /// What a format that is not text has made of it.
  struct Translated {
    std::string text;
    std::optional<std::string> key{};
    /// Why it is a bad record, or nothing.
    std::string problem{};
  };

  explicit Message(rd_kafka_message_t* fetched);
  explicit Message(const Foreign& fetched);

  /// librdkafka gives the end of a partition, and a failure, as a message with an error.
  rd_kafka_resp_err_t error() const { return raw_->err; }
  const char* error_text() const { return rd().message_errstr(raw_.get()); }

  PartitionId partition() const { return partition_; }
  std::int64_t offset() const { return offset_; }
  /// kAlways if it has none.
  Time timestamp() const { return timestamp_; }
  std::string_view value() const { return value_; }
  std::optional<std::string_view> key() const;
  /// A JSON object.
  std::string headers() const;
  std::string_view text() const { return translated ? translated->text : value(); }

  std::unique_ptr<Translated> translated;
  /// The time that it shows its partition to have come to.
  Time progress = kAlways;
  /// How many of its records an earlier run has taken.
  std::uint32_t taken = 0;
  /// Whether its records are dated after it was written, so that `progress` falls short of them.
  bool is_ahead = false;

 private:
  void set_timestamp(std::int64_t milliseconds);
  std::vector<Header> header_list() const;

  // One of these two.
  Owned<rd_kafka_message_t> raw_;
  const Foreign* foreign_ = nullptr;
  PartitionId partition_;
  std::int64_t offset_;
  std::string_view value_;
  Time timestamp_ = kAlways;
};

/// The bytes if they are UTF-8, and otherwise "0x" and their hexadecimal digits.
std::string text_or_hex(std::string_view bytes);

}  // namespace whilst::kafka
