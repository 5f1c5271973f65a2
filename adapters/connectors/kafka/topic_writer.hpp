#pragma once

#include <functional>

#include "adapters/connectors/kafka/client.hpp"
#include "adapters/connectors/kafka/message_batch.hpp"

namespace whilst::kafka {

/// A transactional producer. Its calls wait. Once one has thrown Unavailable it is of no more use,
/// and the next with the same id settles the transaction that it has left open.
///
/// A transaction can carry a *receipt*, which is committed with it as the metadata of a consumer
/// group's offsets. So a later writer can find out whether it took effect.
class TopicWriter {
 public:
  /// The broker will never take one of the messages, or no batch with it.
  struct Refused : Unavailable {
    using Unavailable::Unavailable;
  };
  /// As a compacted topic finds a message with no key.
  struct Invalid : Refused {
    using Refused::Refused;
  };

  struct Options {
    /// Of its transactions, and of that group.
    std::string id;
    std::chrono::seconds longest_transaction;
    /// Called every second or so while it waits, with the reason. It may throw.
    std::function<void(const std::string&)> on_wait;
  };

  TopicWriter(const Topic& topic, Options options);

  /// Those that are committed, at most one for each partition.
  std::vector<std::string> receipts();
  /// Asks whether the topic is still to be had.
  void probe() { partitions_ = client_.partitions(); }

  void begin();
  /// `prefix` goes before its value.
  void send(const OutgoingMessage& message, std::string_view prefix);
  /// An empty receipt is none.
  void commit(const std::string& receipt);
  /// As far as it can in a moment, so that readers need not wait for the transaction to time out.
  void abort();

 private:
  static void on_delivery(rd_kafka_t* client, const rd_kafka_message_t* message, void* opaque);
  void produce(PartitionId partition, const OutgoingMessage& message, std::string_view value);
  void await_deliveries();
  void check(rd_kafka_resp_err_t error);
  void resume_until_done(const std::function<rd_kafka_error_t*(int milliseconds)>& call);

  Topic topic_;
  Options options_;
  /// Of this transaction.
  Offsets ends_;
  rd_kafka_resp_err_t failure_ = RD_KAFKA_RESP_ERR_NO_ERROR;
  Client client_;
  PartitionId partitions_;
  std::string value_;
};

}  // namespace whilst::kafka
