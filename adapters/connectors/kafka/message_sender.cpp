#include "adapters/connectors/kafka/message_sender.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "engine/store/pack.hpp"
#include "engine/text/times.hpp"

namespace whilst::kafka {

MessageSender::MessageSender(const EndlessText& text, Decoder::Options decoding,
                             BatchProducer& producer, std::string topic, Marks marks)
    : producer_(producer),
      topic_(std::move(topic)),
      decoder_(std::move(decoding),
               [this](Entry::Body body, std::string copies) {
                 decoded_.push_back({std::move(body), std::move(copies)});
               }),
      parser_(text.format, text.computed_times, decoder_.fields(), target()),
      marks_(std::move(marks)) {}

MessageParser::Target MessageSender::target() {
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

void MessageSender::send(std::span<const Message> messages, const TopicReader& reader) {
  while (!messages.empty()) {
    const Message& first = messages.front();
    const auto other = std::ranges::find_if(messages, [&](const Message& message) {
      return message.is_ahead != first.is_ahead ||
             (first.is_ahead && message.progress - kSecond > first.progress);
    });
    send_alike({messages.begin(), other});
    messages = {other, messages.end()};
  }
  // It has also come past what had no records.
  for (const auto& [partition, offset] : reader.offsets()) {
    if (!marks_.contains(partition) || marks_[partition].offset != offset)
      change(partition) = {offset, 0, marks_[partition].promised};
  }
  const Time cti = promised(reader);
  if (cti > cti_ || !changed_.empty()) send_entry(Entry::Cti{cti_ = std::max(cti_, cti)}, {});
}

/// The least of the partitions' own CTIs. One that has sent none counts while it has a backlog.
Time MessageSender::promised(const TopicReader& reader) const {
  Time least = kForever;
  for (const auto& [partition, mark] : marks_) {
    if (mark.promised != kAlways) least = std::min(least, mark.promised);
  }
  for (const PartitionId partition : reader.unfinished())
    least = std::min(least, marks_.at(partition).promised);
  return least == kForever ? kAlways : least;
}

void MessageSender::send_alike(std::span<const Message> messages) {
  parser_.parse(messages);
  decoder_.send();
  std::span<const Slot> rest = slots_;
  for (auto& [body, copies] : decoded_) {
    const std::span<const Slot> own = rest.first(std::max<std::size_t>(1, records_in(body)));
    rest = rest.subspan(own.size());
    pass(own, rest.empty() ? nullptr : rest.data());
    if (const auto* cti = std::get_if<Entry::Cti>(&body)) {
      Time& latest = change(own[0].message->partition()).promised;
      latest = std::max(latest, cti->time);
      continue;
    }
    add_origins(body, own);
    // So they move the CTI no further than they would have when they were written.
    if (messages[0].is_ahead) detail::attach_arrival(producer_, messages[0].progress);
    send_entry(std::move(body), std::move(copies));
  }
  decoded_.clear();
  slots_.clear();
}

void MessageSender::add_origins(Entry::Body& body, std::span<const Slot> slots) {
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
  if (events->size() == 0) return;
  events->lines = offsets.share();
  events->sources = names_.share().gather(partitions);
}

/// Moves the marks past these records. `next` is the one that follows them.
void MessageSender::pass(std::span<const Slot> slots, const Slot* next) {
  std::vector<const Slot*> last(names_.size());
  for (const Slot& slot : slots) {
    const auto partition = static_cast<std::size_t>(slot.message->partition());
    if (partition >= last.size()) last.resize(partition + 1);
    last[partition] = &slot;
  }
  for (const Slot* slot : last) {
    if (slot == nullptr) continue;
    const bool has_more = next != nullptr && next->message == slot->message;
    Mark& mark = change(slot->message->partition());
    mark.offset = slot->message->offset() + (has_more ? 0 : 1);
    mark.taken = has_more ? slot->ordinal + 1 : 0;
  }
}

Mark& MessageSender::change(PartitionId partition) {
  changed_.insert(partition);
  return marks_[partition];
}

void MessageSender::send_entry(Entry::Body body, std::string copies) {
  Marks changes;
  for (const PartitionId partition : std::exchange(changed_, {}))
    changes[partition] = marks_[partition];
  detail::attach_position(producer_, pack(changes));
  send_to(producer_, std::move(body), std::move(copies));
}

}  // namespace whilst::kafka
