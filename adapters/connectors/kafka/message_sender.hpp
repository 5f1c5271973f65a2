#pragma once

#include "adapters/connectors/kafka/message_decoder.hpp"
#include "adapters/connectors/kafka/topic_reader.hpp"

namespace whilst::kafka {

/// Decodes messages and sends their records to an input. Each entry has as its position the packed
/// Marks that it changes.
class MessageSender {
 public:
  /// The text and the producer must outlive it. `marks` is what earlier runs have sent.
  MessageSender(const EndlessText& text, Decoder::Options decoding, BatchProducer& producer,
                std::string topic, Marks marks);

  /// The messages are all that the reader has given since the last call.
  void send(std::span<const Message> messages, const TopicReader& reader);
  const Marks& marks() const { return marks_; }
  std::uint64_t take_replaced_bytes() { return decoder_.take_replaced_bytes(); }

 private:
  void send_alike(std::span<const Message> messages);
  void pass(const MessageDecoder::Decoded& entry);
  Mark& change(PartitionId partition);
  void send_entry(Entry::Body body, std::string copies);
  Time promised(const TopicReader& reader) const;

  BatchProducer& producer_;
  MessageDecoder decoder_;
  Marks marks_;
  TopicId topic_ = 0;
  std::set<PartitionId> changed_;
  Time cti_ = kAlways;
};

}  // namespace whilst::kafka
