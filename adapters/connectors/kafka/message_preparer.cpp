#include "adapters/connectors/kafka/message_preparer.hpp"

#include "adapters/connectors/kafka/schema_registry.hpp"
#include "adapters/formats/otlp/otlp.hpp"
#include "adapters/job/file_rules.hpp"
#include "engine/text/times.hpp"
#include "engine/text/wording.hpp"

namespace whilst::kafka {
namespace {

bool is_timed_by_message(const EndlessText& text) {
  const std::optional<Setting>& time = text.time_options.time;
  return text.times.fields.empty() || (time && same_name(time->value, sql::kTimestampColumn));
}

/// Protobuf does not say which signal it has, but the names that a collector gives its topics do.
std::optional<otlp::Signal> signal_of(sql::Declaration& declared) {
  using enum otlp::Signal;
  const Settings::Choices<otlp::Signal> names = {
      {"traces", traces}, {"spans", traces}, {"logs", logs}, {"metrics", metrics}};
  if (const auto given = declared.settings.choice("signal", names)) return given;
  for (const auto& [name, signal] : names) {
    if (declared.place->text.ends_with(name)) return signal;
  }
  return std::nullopt;
}

void translate_otlp(std::optional<otlp::Signal> signal, Message& message) {
  if (message.value().empty() || message.value().starts_with('{')) return;
  message.translated = std::make_unique<Message::Translated>();
  try {
    if (!signal) throw RunError("set `signal` to 'traces', 'logs' or 'metrics' to read protobuf");
    Translation translation;
    otlp::translate_protobuf(message.value(), *signal, message.timestamp(), translation);
    message.translated->text = std::move(translation.lines);
  } catch (const RunError& error) {
    message.translated->problem = error.what();
  }
}

}  // namespace

MessagePreparer::MessagePreparer(sql::Declaration declared, const EndlessText& text,
                                 std::optional<Decoder::Options> decoding, bool is_live)
    : is_live_(is_live) {
  if (text.format.name() == "otlp")
    translate_ = std::bind_front(translate_otlp, signal_of(declared));
  if (text.format.name() == "avro")
    translate_ =
        std::bind_front(&SchemaRegistry::translate, std::make_shared<SchemaRegistry>(declared));
  if (!decoding || is_timed_by_message(text) || is_manual(text.options)) return;
  decoding->use.reads.assign(decoding->use.reads.size(), false);
  decoding->is_read = nullptr;
  decoder_.emplace(std::move(*decoding),
                   [this](const Entry::Body& block, const std::string& /*copies*/) {
                     starts_ = std::get<EventBatch>(block).starts;
                   });
  parser_.emplace(text, decoder_->fields(), scout());
}

MessageParser::Target MessagePreparer::scout() {
  const auto see = [this](const Message& message, Time time) {
    Time& latest = messages_[static_cast<std::size_t>(&message - messages_.data())].progress;
    latest = std::max(latest, time);
  };
  return {[=, this](const TextRecord& record, const Message& message, std::uint32_t /*ordinal*/) {
            see(message, decoder_->progress_of(record).value_or(kAlways));
          },
          [=, this](RecordBlock& block, std::span<const Message> messages) {
            if (!decoder_->add(block)) return false;
            for (std::size_t row = 0; row < block.rows(); ++row) see(messages[row], starts_[row]);
            return true;
          }};
}

std::function<void(std::span<Message>)> MessagePreparer::function() {
  if (!translate_ && !parser_) return nullptr;
  return [this](std::span<Message> messages) {
    if (translate_) std::ranges::for_each(messages, translate_);
    if (parser_) find_progress(messages);
  };
}

void MessagePreparer::find_progress(std::span<Message> messages) {
  for (Message& message : messages) message.progress = kAlways;
  parser_->parse(messages_ = messages);
  for (Message& message : messages) {
    const Time written = message.timestamp();
    message.is_ahead = is_live_ && written > 0 && message.progress > add_clamped(written, kSecond);
    if (message.is_ahead) message.progress = written;
  }
}

}  // namespace whilst::kafka
