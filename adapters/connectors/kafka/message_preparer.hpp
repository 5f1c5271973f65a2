#pragma once

#include "adapters/connectors/kafka/message_parser.hpp"
#include "adapters/job/endless_text.hpp"

namespace whilst::kafka {

/// Does what a TopicReader needs done before it merges: translates Avro and protobuf, and finds the
/// time of a message's records if that is not its timestamp.
class MessagePreparer {
 public:
  /// The text must outlive it. Without `decoding` it finds no times.
  MessagePreparer(sql::Declaration declared, const EndlessText& text,
                  std::optional<Decoder::Options> decoding, bool is_live);

  /// Empty if there is nothing to do. It refers to this.
  std::function<void(std::span<Message>)> function();

 private:
  MessageParser::Target scout();
  void find_progress(std::span<Message> messages);

  bool is_live_;
  std::function<void(Message&)> translate_;
  std::optional<Decoder> decoder_;
  std::optional<MessageParser> parser_;
  std::span<Message> messages_;
  Array<Time> starts_;
};

}  // namespace whilst::kafka
