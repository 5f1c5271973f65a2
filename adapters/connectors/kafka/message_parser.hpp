#pragma once

#include <span>

#include "adapters/connectors/kafka/message.hpp"
#include "adapters/formats/computed_time.hpp"
#include "adapters/job/endless_text.hpp"
#include "engine/text/utf8_mender.hpp"

namespace whilst::kafka {

/// Finds the records in messages, and gives each the fields of its message. No message bears on how
/// another is read.
class MessageParser {
 public:
  struct Target {
    /// `ordinal` counts the message's records from 0.
    std::function<void(const TextRecord&, const Message&, std::uint32_t ordinal)> on_record;
    /// If set, it is offered the records of messages that have one each. It may cut the block
    /// short, and returns whether it has taken that.
    std::function<bool(RecordBlock&, std::span<const Message>)> on_block{};
  };

  /// The text and the fields must outlive it.
  MessageParser(const EndlessText& text, FieldMap& fields, Target target);

  void parse(std::span<const Message> messages);
  /// How many bytes that were not UTF-8 it has replaced since this was last called.
  std::uint64_t take_replaced_bytes() { return mender_.take_count(); }

 private:
  bool is_plain(const Message& message) const;
  void start_afresh();
  void parse_plain(std::span<const Message> messages);
  bool offer_block(std::span<const Message> messages);
  void parse_alone(const Message& message);
  void parse_lines(const Message& message);
  void parse_whole(const Message& message, const FormatReader::MakeParser& make_parser);
  std::string_view mend(std::string_view text);
  static Cell cell_of(std::size_t column, const Message& message, std::string& storage);
  void pass_on(const Message& message);
  void reject(const Message& message, std::string problem);

  const InputFormat& format_;
  bool keeps_tombstones_;
  std::vector<ComputedTime> times_;
  FieldMap& fields_;
  Target target_;
  /// For each of sql::kMessageColumns that is wanted: its number there, and its slot.
  std::vector<std::pair<std::size_t, std::size_t>> added_;
  std::vector<std::string> storage_;

  Utf8Mender mender_;
  std::string lines_;
  TextBuffer buffer_;
  std::unique_ptr<RecordParser> parser_;
  TextRecord record_;
  RecordBlock block_;
  const Message* current_ = nullptr;
  std::uint32_t ordinal_ = 0;
};

}  // namespace whilst::kafka
