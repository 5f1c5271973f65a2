#include "adapters/connectors/kafka/kafka_connector.hpp"

#include "adapters/connectors/kafka/topic_sink.hpp"
#include "adapters/connectors/kafka/topic_source.hpp"

namespace whilst {

Connector kafka_connector() {
  return {"kafka", [](const sql::Declaration& declared) { return is_topic(declared.place); },
          kafka::make_topic_source, kafka::make_topic_sink, kafka::abandon_messages};
}

}  // namespace whilst
