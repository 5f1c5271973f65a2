#include "adapters/connectors/kafka/infer_columns.hpp"

#include <poll.h>

#include "adapters/connectors/kafka/message_parser.hpp"
#include "adapters/formats/inference.hpp"

namespace whilst::kafka {

std::optional<Schema> infer_columns(TopicReader& reader, const EndlessText& text,
                                    std::size_t& records) {
  constexpr std::size_t kSample = 8192;
  Inference inference(text.time_options, std::make_shared<Conventions>(Conventions::system_time),
                      false);
  std::string problem;
  const auto see = [&](const TextRecord& record, const Message& message, auto /*ordinal*/) {
    if (problem.empty() && !record.problem.empty())
      problem = message.value().starts_with('\0') && text.format.name() != "avro"
                    ? "they begin as Avro does; set `format` to 'avro', and `registry`"
                    : record.problem;
    inference.see(record);
  };
  MessageParser parser(text, inference.fields(), {see});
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
  if (records == 0 && !problem.empty())
    throw RunError("none of its first messages can be read: " + problem);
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
