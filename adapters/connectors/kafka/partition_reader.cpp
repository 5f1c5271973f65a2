#include "adapters/connectors/kafka/partition_reader.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "engine/text/wording.hpp"

namespace whilst::kafka {

PartitionReader::PartitionReader(Client& client, PartitionId id, Mark from, int wake_up)
    : client_(client), id_(id), next_(from) {
  if (rd().consume_start(client.topic(), id, from.offset) != 0) client.check(rd().last_error());
  queue_.reset(rd().queue_get_partition(client.get(), client.topic_name().c_str(), id));
  const std::uint64_t one = 1;
  rd().queue_io_event_enable(queue_.get(), wake_up, &one, sizeof one);
}

PartitionReader::~PartitionReader() {
  fetched_.clear();
  rd().queue_io_event_enable(queue_.get(), -1, nullptr, 0);
  queue_.reset();
  rd().consume_stop(client_.topic(), id_);
}

bool PartitionReader::fetch() {
  std::array<rd_kafka_message_t*, 512> some;  // NOLINT(cppcoreguidelines-pro-type-member-init)
  const ssize_t count = rd().consume_batch(client_.topic(), id_, 0, some.data(), some.size());
  fetched_.clear();
  first_ = 0;
  for (ssize_t i = 0; i < count; ++i) fetched_.emplace_back(some[static_cast<std::size_t>(i)]);
  return count > 0;
}

std::span<Message> PartitionReader::peek_all() {
  const std::span<Message> rest = std::span(fetched_).subspan(first_);
  return {rest.begin(), std::ranges::find_if(rest, [](const Message& message) {
            return message.error() != RD_KAFKA_RESP_ERR_NO_ERROR;
          })};
}

Message* PartitionReader::find_next() {
  while (first_ < fetched_.size() || fetch()) {
    Message& message = fetched_[first_];
    const rd_kafka_resp_err_t error = message.error();
    const bool has_offset =
        error == RD_KAFKA_RESP_ERR_NO_ERROR || error == RD_KAFKA_RESP_ERR__PARTITION_EOF;
    // Between them are transactions' markers, aborted messages and what compaction has removed.
    if (has_offset && message.offset() > next_.offset) next_ = {message.offset()};
    if (error == RD_KAFKA_RESP_ERR_NO_ERROR && message.offset() == next_.offset) return &message;
    if (error == RD_KAFKA_RESP_ERR__AUTO_OFFSET_RESET) throw OutOfRange();
    ++first_;
    if (!has_offset)
      throw Unavailable(fmt::format("partition {}: {}", id_, printable(message.error_text())));
  }
  return nullptr;
}

}  // namespace whilst::kafka
