#include "adapters/connectors/kafka/message_sender.hpp"

#include <algorithm>

#include "engine/store/pack.hpp"
#include "engine/text/times.hpp"

namespace whilst::kafka {

MessageSender::MessageSender(const EndlessText& text, Decoder::Options decoding,
                             BatchProducer& producer, std::string topic, Marks marks)
    : producer_(producer),
      decoder_(text, std::move(decoding), std::move(topic)),
      marks_(std::move(marks)) {}

void MessageSender::send(std::span<const Message> messages, const TopicReader& reader) {
  keep_those_of(topic_ = reader.topic_id(), marks_);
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
      change(partition) = {offset, 0, marks_[partition].promised, topic_};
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
  for (MessageDecoder::Decoded& entry : decoder_.decode(messages)) {
    pass(entry);
    if (const auto* cti = std::get_if<Entry::Cti>(&entry.body)) {
      Time& latest = change(entry.slots[0].message->partition()).promised;
      latest = std::max(latest, cti->time);
      continue;
    }
    // So they move the CTI no further than they would have when they were written.
    if (messages[0].is_ahead) detail::attach_arrival(producer_, messages[0].progress);
    send_entry(std::move(entry.body), std::move(entry.copies));
  }
}

/// Moves the marks past its records.
void MessageSender::pass(const MessageDecoder::Decoded& entry) {
  const std::span<const MessageDecoder::Slot> own = entry.own_slots();
  std::vector<const MessageDecoder::Slot*> last;
  for (const MessageDecoder::Slot& slot : own) {
    const auto partition = static_cast<std::size_t>(slot.message->partition());
    if (partition >= last.size()) last.resize(partition + 1);
    last[partition] = &slot;
  }
  const Message* next = own.size() < entry.slots.size() ? entry.slots[own.size()].message : nullptr;
  for (const MessageDecoder::Slot* slot : last) {
    if (slot == nullptr) continue;
    const bool has_more = next == slot->message;
    Mark& mark = change(slot->message->partition());
    mark.offset = slot->message->offset() + (has_more ? 0 : 1);
    mark.taken = has_more ? slot->ordinal + 1 : 0;
  }
}

Mark& MessageSender::change(PartitionId partition) {
  changed_.insert(partition);
  marks_[partition].topic = topic_;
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
