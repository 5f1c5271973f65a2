#pragma once

#include "adapters/connectors/kafka/client.hpp"

namespace whilst::kafka {

/// Tells a topic from an earlier one of its name, or one on another cluster.
using TopicId = std::int64_t;

/// 0 if the brokers or librdkafka are too old to say. Throws Unavailable.
TopicId ask_for_topic_id(Client& client);

}  // namespace whilst::kafka
