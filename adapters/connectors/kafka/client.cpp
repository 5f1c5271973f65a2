#include "adapters/connectors/kafka/client.hpp"

#include <fmt/core.h>

#include <array>

#include "engine/text/wording.hpp"

namespace whilst::kafka {

PartitionList::PartitionList(const std::string& topic, const Offsets& offsets)
    : list_(rd().topic_partition_list_new(static_cast<int>(offsets.size()))) {
  for (const auto& [partition, offset] : offsets)
    rd().topic_partition_list_add(get(), topic.c_str(), partition)->offset = offset;
}

Client::Client(const Topic& topic, const Properties& usual, const Properties& needed,
               OnDelivery* on_delivery)
    : name_(topic.name()) {
  Owned<rd_kafka_conf_t> conf(rd().conf_new());
  std::array<char, 512> problem{};
  const auto set = [&](const Properties& properties, bool may_be_unknown) {
    for (const auto& [name, value] : properties) {
      const rd_kafka_conf_res_t result =
          rd().conf_set(conf.get(), name.c_str(), value.c_str(), problem.data(), problem.size());
      if (result != RD_KAFKA_CONF_OK && !may_be_unknown)
        throw QueryError(fmt::format("{}: {}", topic.address(), printable(problem.data())));
    }
  };
  set({{"reconnect.backoff.max.ms", "1000"}, {"socket.keepalive.enable", "true"}}, true);
  set(usual, true);
  set(topic.properties(), false);
  set({{"log.thread.name", "false"}, {"log_level", "3"}}, false);
  set(needed, false);
  rd().conf_set_opaque(conf.get(), this);
  rd().conf_set_log_cb(conf.get(), on_log);
  if (on_delivery != nullptr) rd().conf_set_dr_msg_cb(conf.get(), on_delivery);

  client_.reset(rd().new_client(on_delivery != nullptr ? RD_KAFKA_PRODUCER : RD_KAFKA_CONSUMER,
                                conf.get(), problem.data(), problem.size()));
  if (!client_) throw QueryError(fmt::format("{}: {}", topic.address(), printable(problem.data())));
  std::ignore = conf.release();  // The client has taken it over.
  topic_.reset(rd().topic_new(get(), name_.c_str(), nullptr));
}

void Client::on_log(const rd_kafka_t* client, int /*level*/, const char* facility,
                    const char* line) {
  if (std::string_view(facility) != "FAIL") return;
  auto& self = *static_cast<Client*>(rd().opaque(client));
  const std::string_view text = line;
  const std::scoped_lock lock(self.mutex_);
  self.last_failure_ = printable(text.substr(0, text.rfind(" (after ")));
}

std::string Client::explain(rd_kafka_resp_err_t error) {
  if (error == RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART) return "there is no topic " + quote(name_);
  const std::scoped_lock lock(mutex_);
  const bool is_local = error < RD_KAFKA_RESP_ERR__END;
  if (is_local && !last_failure_.empty()) return last_failure_;
  if (error == RD_KAFKA_RESP_ERR__TRANSPORT)
    return "no broker answers; it may be down, or need `tls`";
  return rd().err2str(error);
}

void Client::check(rd_kafka_resp_err_t error) {
  if (error != RD_KAFKA_RESP_ERR_NO_ERROR) throw Unavailable(explain(error));
}

PartitionId Client::partitions() {
  const rd_kafka_metadata_t* answer = nullptr;
  check(rd().metadata(get(), 0, topic(), &answer, kRequestMilliseconds));
  const Owned<const rd_kafka_metadata_t> metadata(answer);
  check(metadata->topic_cnt == 1 ? metadata->topics->err : RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART);
  return metadata->topics->partition_cnt;
}

PartitionList Client::list_of(std::int64_t offset, PartitionId partitions) const {
  Offsets all;
  for (PartitionId id = 0; id < partitions; ++id) all[id] = offset;
  return {name_, all};
}

void Client::check_each(rd_kafka_resp_err_t error, const PartitionList& list) {
  check(error);
  for (const rd_kafka_topic_partition_t& item : list.items()) {
    if (item.err != RD_KAFKA_RESP_ERR_NO_ERROR)
      throw Unavailable(fmt::format("partition {}: {}", item.partition, explain(item.err)));
  }
  const std::scoped_lock lock(mutex_);
  last_failure_.clear();
}

Offsets Client::offsets_at(std::int64_t time, PartitionId partitions) {
  const PartitionList list = list_of(time, partitions);
  check_each(rd().offsets_for_times(get(), list.get(), kRequestMilliseconds), list);
  Offsets found;
  for (const rd_kafka_topic_partition_t& item : list.items()) {
    // One whose leader is not known is left as it was.
    if (time < 0 && item.offset < 0)
      throw Unavailable(fmt::format("partition {} has no leader", item.partition));
    found[item.partition] = item.offset;
  }
  return found;
}

PartitionList Client::committed(PartitionId partitions) {
  PartitionList list = list_of(RD_KAFKA_OFFSET_INVALID, partitions);
  check_each(rd().committed(get(), list.get(), kRequestMilliseconds), list);
  return list;
}

}  // namespace whilst::kafka
