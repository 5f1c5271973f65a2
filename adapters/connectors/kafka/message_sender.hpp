#pragma once

#include "adapters/connectors/kafka/message_parser.hpp"
#include "adapters/connectors/kafka/topic_reader.hpp"
#include "adapters/job/endless_text.hpp"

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
  std::uint64_t take_replaced_bytes() { return parser_.take_replaced_bytes(); }

 private:
  /// Where a record is from.
  struct Slot {
    const Message* message;
    std::uint32_t ordinal;
  };
  struct Decoded {
    Entry::Body body;
    std::string copies;
  };

  MessageParser::Target target();
  void send_alike(std::span<const Message> messages);
  void add_origins(Entry::Body& body, std::span<const Slot> slots);
  void pass(std::span<const Slot> slots, const Slot* next);
  Mark& change(PartitionId partition);
  void send_entry(Entry::Body body, std::string copies);
  Time promised(const TopicReader& reader) const;

  BatchProducer& producer_;
  std::string topic_;
  /// By partition, as a message names it.
  ColumnBuilder names_{Type::string};
  Decoder decoder_;
  MessageParser parser_;
  std::vector<Slot> slots_;
  std::vector<Decoded> decoded_;
  Marks marks_;
  std::set<PartitionId> changed_;
  Time cti_ = kAlways;
};

}  // namespace whilst::kafka
