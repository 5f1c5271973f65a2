#pragma once

#include "adapters/connectors/kafka/topic_reader.hpp"
#include "adapters/job/endless_text.hpp"

namespace whilst::kafka {

/// From the first records that the reader gives. Nothing if it has none. It sets how many it saw.
std::optional<Schema> infer_columns(TopicReader& reader, const EndlessText& text,
                                    std::size_t& records);

}  // namespace whilst::kafka
