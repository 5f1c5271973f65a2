#pragma once

#include "adapters/connectors/kafka/avro_writer.hpp"
#include "adapters/connectors/kafka/message_batch.hpp"

namespace whilst::kafka {

/// Makes a message of each of an output's results.
class MessageEncoder {
 public:
  /// Checks the format and the option `message_key`.
  MessageEncoder(sql::Declaration& declared, OutputFormat& format);

  /// Null in another format.
  const AvroWriter* avro() const { return avro_ ? &*avro_ : nullptr; }
  const std::vector<std::size_t>& key_columns() const { return key_; }
  bool has_ctis() const { return layout_.ctis; }
  MessageBatch encode(const EventBatch& events);
  MessageBatch encode_cti(Time cti);

 private:
  void add(const EventBatch& events, std::size_t row, std::string_view value, MessageBatch& batch);
  std::string_view encoded(const EventBatch& events);

  RecordLayout layout_;
  std::vector<std::size_t> key_;
  bool is_user_code_;
  std::unique_ptr<Encoder> encoder_;
  std::optional<AvroWriter> avro_;
  Buffer<char> text_;
};

}  // namespace whilst::kafka
