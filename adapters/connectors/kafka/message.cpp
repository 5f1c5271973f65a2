#include "adapters/connectors/kafka/message.hpp"

#include <boost/algorithm/hex.hpp>
#include <map>

#include "engine/text/json.hpp"

namespace whilst::kafka {

Message::Message(rd_kafka_message_t* fetched)
    : raw_(fetched),
      partition_(fetched->partition),
      offset_(fetched->offset),
      value_(static_cast<const char*>(fetched->payload), fetched->len) {
  set_timestamp(rd().message_timestamp(fetched, nullptr));
}

Message::Message(const Foreign& fetched)
    : foreign_(&fetched),
      partition_(fetched.partition),
      offset_(fetched.offset),
      value_(fetched.value) {
  set_timestamp(fetched.milliseconds);
}

void Message::set_timestamp(std::int64_t milliseconds) {
  constexpr Time kMillisecond = 1'000'000;
  if (milliseconds >= 0 && milliseconds < kForever / kMillisecond)
    progress = timestamp_ = milliseconds * kMillisecond;
}

std::optional<std::string_view> Message::key() const {
  if (translated && translated->key) return translated->key;
  if (foreign_ != nullptr) return foreign_->has_key ? std::optional(foreign_->key) : std::nullopt;
  if (raw_->key == nullptr) return std::nullopt;
  return std::string_view(static_cast<const char*>(raw_->key), raw_->key_len);
}

std::vector<Message::Header> Message::header_list() const {
  if (foreign_ != nullptr) return foreign_->headers;
  rd_kafka_headers_t* all = nullptr;
  if (rd().message_headers(raw_.get(), &all) != RD_KAFKA_RESP_ERR_NO_ERROR) return {};
  std::vector<Header> list;
  const char* name = nullptr;
  const void* bytes = nullptr;
  std::size_t size = 0;
  while (rd().header_get_all(all, list.size(), &name, &bytes, &size) == RD_KAFKA_RESP_ERR_NO_ERROR)
    list.push_back({name, bytes != nullptr, {static_cast<const char*>(bytes), size}});
  return list;
}

std::string Message::headers() const {
  std::map<std::string, std::string> latest;
  for (const auto& [name, has_value, bytes] : header_list())
    latest[text_or_hex(name)] = has_value ? json_string(text_or_hex(bytes)) : "null";
  std::string json = "{";
  for (const auto& [header, content] : latest)
    json.append(json.size() > 1 ? "," : "").append(json_string(header)).append(":").append(content);
  return json + '}';
}

std::string text_or_hex(std::string_view bytes) {
  return is_utf8(bytes) ? std::string(bytes)
                        : "0x" + boost::algorithm::hex_lower(std::string(bytes));
}

}  // namespace whilst::kafka
