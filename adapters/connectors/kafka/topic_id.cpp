#include "adapters/connectors/kafka/topic_id.hpp"

namespace whilst::kafka {
namespace {

/// These calls came with librdkafka 2.3, and so are not in the header that it is built with.
template <class Result, class... Arguments>
Result call(const char* name, Arguments... arguments) {
  return reinterpret_cast<Result (*)(Arguments...)>(find_function(name))(arguments...);
}

}  // namespace

TopicId ask_for_topic_id(Client& client) {
  if (look_for_function("rd_kafka_DescribeTopics") == nullptr) return 0;
  const Owned<rd_kafka_queue_t> queue(rd().queue_new(client.get()));
  const char* name = client.topic_name().c_str();
  void* names = call<void*>("rd_kafka_TopicCollection_of_topic_names", &name, std::size_t{1});
  call<void>("rd_kafka_DescribeTopics", client.get(), names, nullptr, queue.get());
  call<void>("rd_kafka_TopicCollection_destroy", names);

  const Owned<rd_kafka_event_t> answer(rd().queue_poll(queue.get(), kRequestMilliseconds));
  client.check(answer ? rd().event_error(answer.get()) : RD_KAFKA_RESP_ERR__TIMED_OUT);
  std::size_t count = 0;
  void** topics = call<void**>("rd_kafka_DescribeTopics_result_topics", answer.get(), &count);
  if (count == 0) return 0;
  if (const auto* error = call<rd_kafka_error_t*>("rd_kafka_TopicDescription_error", topics[0]))
    client.check(rd().error_code(error));
  return call<TopicId>("rd_kafka_Uuid_least_significant_bits",
                       call<void*>("rd_kafka_TopicDescription_topic_id", topics[0]));
}

}  // namespace whilst::kafka
