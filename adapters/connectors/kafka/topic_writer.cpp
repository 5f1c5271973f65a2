#include "adapters/connectors/kafka/topic_writer.hpp"

#include <cstdlib>
#include <cstring>

#include "engine/text/wording.hpp"

namespace whilst::kafka {
namespace {

constexpr int kWaitMilliseconds = 1000;
/// Another message of its batch was invalid. The header that this is built with lacks the name.
constexpr int kInvalidDifferentRecord = -138;

}  // namespace

TopicWriter::TopicWriter(const Topic& topic, Options options)
    : topic_(topic),
      options_(std::move(options)),
      // The partitioner is that of Java's clients, so that a key goes where theirs does.
      client_(
          topic,
          {{"partitioner", "murmur2_random"},
           {"compression.type", "lz4"},
           {"retry.backoff.ms", "20"},
           {"queue.buffering.max.kbytes", "16384"},
           {"transaction.timeout.ms", std::to_string(options_.longest_transaction.count() * 1000)}},
          {{"transactional.id", options_.id}}, on_delivery),
      partitions_(client_.partitions()) {
  resume_until_done(std::bind_front(rd().init_transactions, client_.get()));
}

std::vector<std::string> TopicWriter::receipts() {
  Client reader(topic_, {{"session.timeout.ms", "2000"}, {"heartbeat.interval.ms", "500"}},
                {{"group.id", options_.id}, {"isolation.level", "read_committed"}});
  const PartitionList committed = reader.committed(partitions_);
  std::vector<std::string> found;
  for (const rd_kafka_topic_partition_t& item : committed.items()) {
    if (item.metadata_size > 0)
      found.emplace_back(static_cast<const char*>(item.metadata), item.metadata_size);
  }
  return found;
}

void TopicWriter::resume_until_done(const std::function<rd_kafka_error_t*(int)>& call) {
  while (const Owned<rd_kafka_error_t> error{call(kWaitMilliseconds)}) {
    if (rd().error_is_retriable(error.get()) == 0)
      throw Unavailable(printable(rd().error_string(error.get())));
    options_.on_wait(client_.explain(rd().error_code(error.get())));
  }
}

void TopicWriter::check(rd_kafka_resp_err_t error) {
  if (error == RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE ||
      error == RD_KAFKA_RESP_ERR_RECORD_LIST_TOO_LARGE)
    throw Refused(rd().err2str(error));
  if (error == RD_KAFKA_RESP_ERR_INVALID_RECORD || error == kInvalidDifferentRecord)
    throw Invalid(
        "the broker finds a message invalid, as a compacted topic does one with no `message_key`");
  if (error == RD_KAFKA_RESP_ERR__PURGE_QUEUE || error == RD_KAFKA_RESP_ERR__FENCED)
    throw Unavailable(
        "its transaction was ended, as by a second server with this `transactional_id` or a copy "
        "of the state folder");
  client_.check(error);
}

void TopicWriter::begin() {
  ends_.clear();
  resume_until_done([this](int /*milliseconds*/) { return rd().begin_transaction(client_.get()); });
}

void TopicWriter::on_delivery(rd_kafka_t* /*client*/, const rd_kafka_message_t* message,
                              void* /*opaque*/) {
  auto& self = *static_cast<TopicWriter*>(message->_private);
  if (self.failure_ == RD_KAFKA_RESP_ERR_NO_ERROR) self.failure_ = message->err;
  self.ends_[message->partition] = std::max<std::int64_t>(message->offset + 1, 0);
}

/// With no key there is one order for all, and so one partition. A CTI is for every reader.
void TopicWriter::send(const OutgoingMessage& message, std::string_view prefix) {
  const std::string_view value =
      prefix.empty() ? message.value : value_.assign(prefix) += message.value;
  if (message.has_key()) {
    produce(RD_KAFKA_PARTITION_UA, message, value);
    return;
  }
  const PartitionId count = message.kind == OutgoingMessage::Kind::cti ? partitions_ : 1;
  for (PartitionId partition = 0; partition < count; ++partition)
    produce(partition, message, value);
}

void TopicWriter::produce(PartitionId partition, const OutgoingMessage& message,
                          std::string_view value) {
  const char* key = message.has_key() ? message.key.data() : nullptr;
  while (rd().produce(client_.topic(), partition, RD_KAFKA_MSG_F_COPY,
                      const_cast<char*>(value.data()), value.size(), key, message.key.size(),
                      this) != 0) {
    const rd_kafka_resp_err_t error = rd().last_error();
    if (error == RD_KAFKA_RESP_ERR__QUEUE_FULL) {
      await_deliveries();
      continue;
    }
    // An earlier message's failure may be why.
    rd().poll(client_.get(), 0);
    check(failure_);
    check(error);
  }
}

void TopicWriter::await_deliveries() {
  while (rd().flush(client_.get(), kWaitMilliseconds) != RD_KAFKA_RESP_ERR_NO_ERROR) {
    check(failure_);
    options_.on_wait(client_.explain(RD_KAFKA_RESP_ERR__TIMED_OUT));
  }
  check(failure_);
}

void TopicWriter::commit(const std::string& receipt) {
  await_deliveries();
  if (!receipt.empty() && !ends_.empty()) {
    const PartitionList list(topic_.name(), ends_);
    for (rd_kafka_topic_partition_t& item : list.items()) {
      item.metadata = ::strdup(receipt.c_str());  // The list frees it.
      item.metadata_size = receipt.size();
    }
    const Owned<rd_kafka_consumer_group_metadata_t> group(
        rd().consumer_group_metadata_new(options_.id.c_str()));
    resume_until_done(
        std::bind_front(rd().send_offsets_to_transaction, client_.get(), list.get(), group.get()));
  }
  resume_until_done(std::bind_front(rd().commit_transaction, client_.get()));
}

void TopicWriter::abort() {
  const Owned<rd_kafka_error_t> ignored(rd().abort_transaction(client_.get(), kWaitMilliseconds));
}

}  // namespace whilst::kafka
