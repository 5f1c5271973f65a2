#pragma once

#include "adapters/connectors/kafka/message_parser.hpp"
#include "adapters/job/endless_text.hpp"

namespace whilst::kafka {

/// Makes events, CTIs and bad records of messages. Their origins are partitions and offsets.
class MessageDecoder {
 public:
  /// Where a record is from.
  struct Slot {
    const Message* message;
    std::uint32_t ordinal;
  };
  struct Decoded {
    Entry::Body body;
    std::string copies;
    /// One for each of its records, and then those of the later entries.
    std::span<const Slot> slots{};

    std::span<const Slot> own_slots() const {
      return slots.first(std::max<std::size_t>(1, records_in(body)));
    }
  };

  /// The text must outlive it.
  MessageDecoder(const EndlessText& text, Decoder::Options decoding, std::string topic);

  /// The result lasts until the next call.
  std::span<Decoded> decode(std::span<const Message> messages);
  std::uint64_t take_replaced_bytes() { return parser_.take_replaced_bytes(); }

 private:
  MessageParser::Target target();
  void add_origins(Entry::Body& body, std::span<const Slot> slots);

  std::string topic_;
  /// By partition, as a reject names it.
  ColumnBuilder names_{Type::string};
  Decoder decoder_;
  MessageParser parser_;
  std::vector<Slot> slots_;
  std::vector<Decoded> decoded_;
};

}  // namespace whilst::kafka
