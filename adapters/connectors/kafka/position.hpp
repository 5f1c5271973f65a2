#pragma once

#include "adapters/connectors/kafka/topic_id.hpp"

namespace whilst::kafka {

/// How far one partition has been read.
struct Mark {
  /// Of the next message.
  std::int64_t offset = 0;
  /// How many of that one's records have been taken.
  std::uint32_t taken = 0;
  /// The latest CTI among its records.
  Time promised = kAlways;
  /// It is the same in all of a topic's marks.
  TopicId topic = 0;

  auto fields() { return std::tie(offset, taken, promised, topic); }
  bool operator==(const Mark&) const = default;
};

using Marks = std::map<PartitionId, Mark>;

/// Forgets them if they are of another topic than that.
inline void keep_those_of(TopicId topic, Marks& marks) {
  if (!marks.empty() && marks.begin()->second.topic != topic) marks.clear();
}

inline Offsets offsets_of(const Marks& marks) {
  Offsets offsets;
  for (const auto& [partition, mark] : marks) offsets[partition] = mark.offset;
  return offsets;
}

}  // namespace whilst::kafka
