#pragma once

#include <span>
#include <vector>

#include "adapters/connectors/kafka/message.hpp"
#include "adapters/connectors/kafka/position.hpp"

namespace whilst::kafka {

/// Fetches one partition's committed messages, in order.
class PartitionReader {
 public:
  /// The partition does not have the offset that comes next.
  struct OutOfRange {};

  /// It writes to `wake_up` when messages have come.
  PartitionReader(Client& client, PartitionId id, Mark from, int wake_up);
  PartitionReader(const PartitionReader&) = delete;
  PartitionReader& operator=(const PartitionReader&) = delete;
  ~PartitionReader();

  PartitionId id() const { return id_; }
  /// All before it has been popped, or is nothing that a consumer sees.
  std::int64_t next_offset() const { return next_.offset; }
  /// Null if none is at hand. It throws OutOfRange, or Unavailable if a fetch has failed.
  Message* peek() {
    const bool is_at_hand = first_ < fetched_.size() && fetched_[first_].offset() == next_.offset &&
                            fetched_[first_].error() == RD_KAFKA_RESP_ERR_NO_ERROR;
    return is_at_hand ? &fetched_[first_] : find_next();
  }
  /// That one, and those behind it that are at hand too.
  std::span<Message> peek_all();
  Message pop() {
    fetched_[first_].taken = std::exchange(next_.taken, 0);
    ++next_.offset;
    return std::move(fetched_[first_++]);
  }

 private:
  Message* find_next();
  bool fetch();

  Client& client_;
  PartitionId id_;
  Mark next_;
  Owned<rd_kafka_queue_t> queue_;
  std::vector<Message> fetched_;
  std::size_t first_ = 0;
};

}  // namespace whilst::kafka
