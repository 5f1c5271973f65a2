#include "adapters/connectors/kafka/topic_format.hpp"

#include <poll.h>

#include "adapters/formats/inference.hpp"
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
  if (text.format.name() == "avro") registry_.emplace(declared);
  if (!decoding || is_timed_by_message(text) || is_manual(text.options)) return;
  decoding->use.reads.assign(decoding->use.reads.size(), false);
  decoding->is_read = nullptr;
  decoder_.emplace(std::move(*decoding), nullptr);
  const auto see = [this](const TextRecord& record, const Message& /*message*/, auto /*ordinal*/) {
    latest_ = std::max(latest_, decoder_->progress_of(record).value_or(kAlways));
  };
  parser_.emplace(text.format, text.computed_times, decoder_->fields(), MessageParser::Target{see});
}

std::function<void(Message&)> MessagePreparer::function() {
  if (!registry_ && !parser_) return nullptr;
  return [this](Message& message) {
    if (registry_) registry_->translate(message);
    if (parser_) find_progress(message);
  };
}

void MessagePreparer::find_progress(Message& message) {
  latest_ = kAlways;
  parser_->parse({&message, 1});
  const Time written = message.timestamp();
  message.is_ahead = is_live_ && written > 0 && latest_ > add_clamped(written, kSecond);
  message.progress = message.is_ahead ? written : latest_;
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
