#pragma once

#include "adapters/connectors/kafka/client.hpp"

namespace whilst::kafka {

/// Commits offsets to a group that it is no member of, so that the usual tools show the lag. Any
/// thread may call it.
class ConsumerGroup {
 public:
  ConsumerGroup(const Topic& topic, std::string name);
  ConsumerGroup(const ConsumerGroup&) = delete;
  ConsumerGroup& operator=(const ConsumerGroup&) = delete;
  /// Gives the last commit a moment to arrive.
  ~ConsumerGroup();

  const std::string& name() const { return name_; }
  /// It does not wait. A commit that fails is made good by the next.
  void commit(const Offsets& offsets);
  /// Why the latest commit that has been answered failed, or nothing.
  std::string problem();

 private:
  bool take_answer(int milliseconds);
  void send();

  std::string name_;
  Client client_;
  Owned<rd_kafka_queue_t> answers_;
  std::mutex mutex_;
  Offsets unsent_;
  bool is_under_way_ = false;
  std::string problem_;
};

}  // namespace whilst::kafka
