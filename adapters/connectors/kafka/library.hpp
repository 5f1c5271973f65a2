#pragma once

#include <librdkafka/rdkafka.h>

#include <memory>

namespace whilst::kafka {

/// Null if there is no librdkafka, or it lacks that function.
void* look_for_function(const char* name);
/// Throws RunError in that case.
void* find_function(const char* name);

/// librdkafka's functions, without their prefix. It is loaded for the first topic, so that no other
/// run pays for it.
struct Library {
// NOLINTBEGIN(bugprone-macro-parentheses): it is the name of a member.
#define WHILST_LOAD_AS(member, name) \
  decltype(&name) member = reinterpret_cast<decltype(&name)>(find_function(#name))
#define WHILST_LOAD(name) WHILST_LOAD_AS(name, rd_kafka_##name)
  // NOLINTEND(bugprone-macro-parentheses)
  WHILST_LOAD_AS(new_client, rd_kafka_new);
  WHILST_LOAD(abort_transaction);
  WHILST_LOAD(begin_transaction);
  WHILST_LOAD(commit_queue);
  WHILST_LOAD(commit_transaction);
  WHILST_LOAD(committed);
  WHILST_LOAD(conf_destroy);
  WHILST_LOAD(conf_new);
  WHILST_LOAD(conf_set);
  WHILST_LOAD(conf_set_dr_msg_cb);
  WHILST_LOAD(conf_set_log_cb);
  WHILST_LOAD(conf_set_opaque);
  WHILST_LOAD(consume_batch);
  WHILST_LOAD(consume_start);
  WHILST_LOAD(consume_stop);
  WHILST_LOAD(consumer_group_metadata_destroy);
  WHILST_LOAD(consumer_group_metadata_new);
  WHILST_LOAD(destroy_flags);
  WHILST_LOAD(err2str);
  WHILST_LOAD(error_code);
  WHILST_LOAD(error_destroy);
  WHILST_LOAD(error_is_retriable);
  WHILST_LOAD(error_string);
  WHILST_LOAD(event_destroy);
  WHILST_LOAD(event_error);
  WHILST_LOAD(flush);
  WHILST_LOAD(header_get_all);
  WHILST_LOAD(init_transactions);
  WHILST_LOAD(last_error);
  WHILST_LOAD(message_destroy);
  WHILST_LOAD(message_errstr);
  WHILST_LOAD(message_headers);
  WHILST_LOAD(message_timestamp);
  WHILST_LOAD(metadata);
  WHILST_LOAD(metadata_destroy);
  WHILST_LOAD(offsets_for_times);
  WHILST_LOAD(opaque);
  WHILST_LOAD(poll);
  WHILST_LOAD(produce);
  WHILST_LOAD(queue_destroy);
  WHILST_LOAD(queue_get_partition);
  WHILST_LOAD(queue_io_event_enable);
  WHILST_LOAD(queue_new);
  WHILST_LOAD(queue_poll);
  WHILST_LOAD(send_offsets_to_transaction);
  WHILST_LOAD(topic_destroy);
  WHILST_LOAD(topic_new);
  WHILST_LOAD(topic_partition_list_add);
  WHILST_LOAD(topic_partition_list_destroy);
  WHILST_LOAD(topic_partition_list_new);
#undef WHILST_LOAD
#undef WHILST_LOAD_AS
};

const Library& rd();

struct Destroy {
  void operator()(rd_kafka_t* own) const {
    rd().destroy_flags(own, RD_KAFKA_DESTROY_F_NO_CONSUMER_CLOSE);
  }
  void operator()(rd_kafka_conf_t* own) const { rd().conf_destroy(own); }
  void operator()(rd_kafka_topic_t* own) const { rd().topic_destroy(own); }
  void operator()(rd_kafka_queue_t* own) const { rd().queue_destroy(own); }
  void operator()(rd_kafka_event_t* own) const { rd().event_destroy(own); }
  void operator()(rd_kafka_error_t* own) const { rd().error_destroy(own); }
  void operator()(rd_kafka_message_t* own) const { rd().message_destroy(own); }
  void operator()(const rd_kafka_metadata_t* own) const { rd().metadata_destroy(own); }
  void operator()(rd_kafka_topic_partition_list_t* own) const {
    rd().topic_partition_list_destroy(own);
  }
  void operator()(rd_kafka_consumer_group_metadata_t* own) const {
    rd().consumer_group_metadata_destroy(own);
  }
};

template <class T>
using Owned = std::unique_ptr<T, Destroy>;

}  // namespace whilst::kafka
