#include "adapters/connectors/kafka/consumer_group.hpp"

namespace whilst::kafka {

ConsumerGroup::ConsumerGroup(const Topic& topic, std::string name)
    : name_(std::move(name)),
      // A commit waits for so long for its coordinator, and so does the client's end.
      client_(topic, {{"session.timeout.ms", "2000"}, {"heartbeat.interval.ms", "500"}},
              {{"group.id", name_},
               {"enable.auto.commit", "false"},
               {"allow.auto.create.topics", "false"}}),
      answers_(rd().queue_new(client_.get())) {}

ConsumerGroup::~ConsumerGroup() {
  while (take_answer(kRequestMilliseconds) && problem_.empty()) send();
}

void ConsumerGroup::commit(const Offsets& offsets) {
  const std::scoped_lock lock(mutex_);
  unsent_ = offsets;
  take_answer(0);
  send();
}

std::string ConsumerGroup::problem() {
  const std::scoped_lock lock(mutex_);
  if (take_answer(0)) send();
  return problem_;
}

void ConsumerGroup::send() {
  if (is_under_way_ || unsent_.empty()) return;
  const PartitionList list(client_.topic_name(), std::exchange(unsent_, {}));
  is_under_way_ = rd().commit_queue(client_.get(), list.get(), answers_.get(), nullptr, nullptr) ==
                  RD_KAFKA_RESP_ERR_NO_ERROR;
}

bool ConsumerGroup::take_answer(int milliseconds) {
  const Owned<rd_kafka_event_t> answer(is_under_way_ ? rd().queue_poll(answers_.get(), milliseconds)
                                                     : nullptr);
  if (!answer) return false;
  is_under_way_ = false;
  const rd_kafka_resp_err_t error = rd().event_error(answer.get());
  if (error == RD_KAFKA_RESP_ERR_UNKNOWN_MEMBER_ID) {
    problem_ = "other consumers are its members";
  } else {
    problem_ = error == RD_KAFKA_RESP_ERR_NO_ERROR ? "" : client_.explain(error);
  }
  return true;
}

}  // namespace whilst::kafka
