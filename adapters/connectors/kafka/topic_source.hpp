#pragma once

#include "adapters/job/connector.hpp"

namespace whilst::kafka {

/// A server's follows the topic, and a run's reads what that has and ends.
std::shared_ptr<Source> make_topic_source(sql::Declaration input, const SourceContext& context);

}  // namespace whilst::kafka
