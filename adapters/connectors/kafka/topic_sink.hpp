#pragma once

#include "adapters/job/connector.hpp"

namespace whilst::kafka {

/// A server's writes results as they come, and a run's all of them once it has succeeded.
std::shared_ptr<Sink> make_topic_sink(sql::Declaration output, const SinkContext& context);

/// The messages in a snapshot that no sink has taken.
std::vector<Undelivered> abandon_messages(const std::string& output, const Snapshot& saved,
                                          StateStore& store);

}  // namespace whilst::kafka
