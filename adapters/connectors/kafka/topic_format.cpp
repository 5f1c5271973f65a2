#include "adapters/connectors/kafka/topic_format.hpp"

#include <poll.h>

#include "adapters/connectors/kafka/schema_registry.hpp"
#include "adapters/formats/inference.hpp"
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

void default_to_timestamp(EndlessText& text, const Location& at) {
  TimeOptions& given = text.time_options;
  if (given.time || given.start || given.by_arrival) return;
  if (given.shape.value_or(InputShape::point) != InputShape::point && !given.end) return;
  given.time = {"time", std::string(sql::kTimestampColumn), at, at};
  text.options.points = !given.end;
  text.times = TimeLayout::for_any_record(given);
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

EndlessText text_of_messages(sql::Declaration& declared, const SourceContext& context) {
  Settings& settings = declared.settings;
  const std::string format = lower_case(settings.text("format").value_or("json"));
  // Either takes a message of any layout.
  if (format == "json") settings.add({"format", "jsonl", declared.name.at, declared.name.at});
  if (format == "csv" || format == "tsv") {
    add_default(declared, "header", "false");
    add_default(declared, "delimiter", format == "csv" ? "," : "\t");
    if (!declared.columns && settings.boolean("header") == false)
      declared.name.at.fail("list the columns, or set `header` if each message begins with one");
  }
  // Those of the message are none of a record's fields.
  sql::Declaration plain = declared;
  if (plain.columns) std::erase_if(*plain.columns, sql::is_message_column);
  EndlessText text(plain, *context.extensions);
  for (const Field& column : declared.columns.value_or(Schema())) {
    if (sql::is_message_column(column)) plain.columns->push_back(column);
  }
  declared = std::move(plain);

  text.format.copying = Copying::fields;
  text.options.source = declared.place->text;
  text.options.progress = Progress::shared;
  if (!context.is_served) {
    fit_to_files(text.options, {1, true, false});
    text.options.arrival = text.time_options.by_arrival = false;
  }
  default_to_timestamp(text, declared.name.at);
  return text;
}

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
  parser_.emplace(text.format, text.computed_times, decoder_->fields(), scout());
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

std::optional<Schema> infer_columns(TopicReader& reader, const EndlessText& text,
                                    std::size_t& records) {
  constexpr std::size_t kSample = 8192;
  Inference inference(text.time_options, std::make_shared<Conventions>(Conventions::system_time),
                      false);
  const auto see = [&](const TextRecord& record, const Message& /*message*/, auto /*ordinal*/) {
    inference.see(record);
  };
  MessageParser parser(text.format, text.computed_times, inference.fields(), {see});
  for (std::size_t seen = 0; seen < kSample && !reader.has_ended();) {
    std::vector<Message> messages;
    reader.take(messages, kSample - seen);
    reader.check_patience();
    parser.parse(messages);
    seen += messages.size();
    pollfd more{reader.descriptor(), POLLIN, 0};
    if (messages.empty()) ::poll(&more, 1, 20);
  }
  records = inference.events();
  if (records == 0) return std::nullopt;
  inference.finish(std::nullopt);
  Schema columns = inference.columns();
  std::erase_if(columns, sql::is_message_column);
  for (Field& column : columns) {
    if (column.type == Type::null) column.type = Type::string;
  }
  return columns;
}

}  // namespace whilst::kafka
