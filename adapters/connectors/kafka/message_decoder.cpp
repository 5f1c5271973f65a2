#include "adapters/connectors/kafka/message_decoder.hpp"

#include <fmt/core.h>

namespace whilst::kafka {

MessageDecoder::MessageDecoder(const EndlessText& text, Decoder::Options decoding,
                               std::string topic)
    : topic_(std::move(topic)),
      decoder_(std::move(decoding),
               [this](Entry::Body body, std::string copies) {
                 decoded_.push_back({std::move(body), std::move(copies)});
               }),
      parser_(text, decoder_.fields(), target()) {}

MessageParser::Target MessageDecoder::target() {
  MessageParser::Target own{
      [this](const TextRecord& record, const Message& message, std::uint32_t ordinal) {
        if (decoder_.add(record) || is_event(record)) slots_.push_back({&message, ordinal});
      }};
  if (!decoder_.takes_blocks()) return own;
  own.on_block = [this](RecordBlock& block, std::span<const Message> messages) {
    if (!decoder_.add(block)) return false;
    for (const Message& message : messages.first(block.rows())) slots_.push_back({&message, 0});
    return true;
  };
  return own;
}

std::span<MessageDecoder::Decoded> MessageDecoder::decode(std::span<const Message> messages) {
  decoded_.clear();
  slots_.clear();
  parser_.parse(messages);
  decoder_.send();
  std::span<const Slot> rest = slots_;
  for (Decoded& entry : decoded_) {
    entry.slots = rest;
    add_origins(entry.body, entry.own_slots());
    rest = rest.subspan(entry.own_slots().size());
  }
  return decoded_;
}

void MessageDecoder::add_origins(Entry::Body& body, std::span<const Slot> slots) {
  Buffer<std::int64_t> offsets(slots.size());
  Buffer<RowIndex> partitions(slots.size());
  for (std::size_t i = 0; i < slots.size(); ++i) {
    offsets[i] = slots[i].message->offset();
    partitions[i] = static_cast<RowIndex>(slots[i].message->partition());
    while (names_.size() <= partitions[i])
      names_.add_string(fmt::format("{}[{}]@", topic_, names_.size()));
  }
  auto* events = std::get_if<EventBatch>(&body);
  if (auto* bad = std::get_if<Entry::BadRecord>(&body)) {
    bad->origin.line = offsets[0];
    bad->origin.source = names_.string(partitions[0]);
    events = &bad->remainder;
  }
  if (events == nullptr || events->size() == 0) return;
  events->lines = offsets.share();
  events->sources = names_.share().gather(partitions);
}

}  // namespace whilst::kafka
