#pragma once

#include <mutex>
#include <whilst/error.hpp>

#include "adapters/connectors/kafka/library.hpp"
#include "adapters/connectors/kafka/topic.hpp"

namespace whilst::kafka {

/// A broker or a schema registry is down, or refuses. A later try may succeed.
class Unavailable : public RunError {
 public:
  using RunError::RunError;
};

using PartitionId = std::int32_t;
using Offsets = std::map<PartitionId, std::int64_t>;

/// How long a run bears with a cluster that is unavailable: at first, when a mistake is the likely
/// cause, and later. A server waits for as long as it takes.
inline constexpr std::chrono::seconds kPatienceAtFirst(3);
inline constexpr std::chrono::seconds kPatienceLater(30);
/// No call waits longer, so that a stop is prompt.
inline constexpr int kRequestMilliseconds = 2000;

/// A list of partitions, as librdkafka's calls take and fill it.
class PartitionList {
 public:
  PartitionList(const std::string& topic, const Offsets& offsets);

  rd_kafka_topic_partition_list_t* get() const { return list_.get(); }
  std::span<rd_kafka_topic_partition_t> items() const {
    return {list_->elems, static_cast<std::size_t>(list_->cnt)};
  }

 private:
  Owned<rd_kafka_topic_partition_list_t> list_;
};

/// Connections to a cluster, for one topic. Its requests wait, and throw Unavailable.
class Client {
 public:
  using OnDelivery = void(rd_kafka_t*, const rd_kafka_message_t*, void*);

  /// `usual` yields to the user's properties, and `needed` does not. With `on_delivery` it is a
  /// producer. Throws QueryError for a property that librdkafka refuses.
  Client(const Topic& topic, const Properties& usual, const Properties& needed,
         OnDelivery* on_delivery = nullptr);
  Client(const Client&) = delete;
  Client& operator=(const Client&) = delete;
  ~Client() = default;

  rd_kafka_t* get() const { return client_.get(); }
  rd_kafka_topic_t* topic() const { return topic_.get(); }
  const std::string& topic_name() const { return name_; }

  /// How many the topic has.
  PartitionId partitions();
  /// For each of them, its first offset at or after that many milliseconds from 1970, or
  /// RD_KAFKA_OFFSET_END if it has none. That and RD_KAFKA_OFFSET_BEGINNING ask for those places.
  Offsets offsets_at(std::int64_t time, PartitionId partitions);
  /// What its `group.id` has committed. An offset is negative where that is nothing.
  PartitionList committed(PartitionId partitions);

  /// The error, or what has gone wrong with a connection if that explains it.
  std::string explain(rd_kafka_resp_err_t error);
  void check(rd_kafka_resp_err_t error);

 private:
  static void on_log(const rd_kafka_t* client, int level, const char* facility, const char* line);
  PartitionList list_of(std::int64_t offset, PartitionId partitions) const;
  void check_each(rd_kafka_resp_err_t error, const PartitionList& list);

  std::string name_;
  std::mutex mutex_;
  std::string last_failure_;
  Owned<rd_kafka_t> client_;
  Owned<rd_kafka_topic_t> topic_;
};

}  // namespace whilst::kafka
