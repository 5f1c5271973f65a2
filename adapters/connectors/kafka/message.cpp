#include "adapters/connectors/kafka/message.hpp"

#include <boost/algorithm/hex.hpp>
#include <map>

#include "engine/text/json.hpp"

namespace whilst::kafka {

Message::Message(rd_kafka_message_t* fetched) : progress(kAlways), raw_(fetched) {
  constexpr Time kMillisecond = 1'000'000;
  const std::int64_t stamp = rd().message_timestamp(fetched, nullptr);
  if (stamp >= 0 && stamp < kForever / kMillisecond) progress = timestamp_ = stamp * kMillisecond;
}

std::optional<std::string_view> Message::key() const {
  if (translated && translated->key) return translated->key;
  if (raw_->key == nullptr) return std::nullopt;
  return std::string_view(static_cast<const char*>(raw_->key), raw_->key_len);
}

std::string Message::headers() const {
  rd_kafka_headers_t* all = nullptr;
  if (rd().message_headers(raw_.get(), &all) != RD_KAFKA_RESP_ERR_NO_ERROR) return "{}";
  std::map<std::string, std::string> latest;
  const char* name = nullptr;
  const void* bytes = nullptr;
  std::size_t size = 0;
  for (std::size_t i = 0;
       rd().header_get_all(all, i, &name, &bytes, &size) == RD_KAFKA_RESP_ERR_NO_ERROR; ++i) {
    latest[text_or_hex(name)] =
        bytes == nullptr ? "null"
                         : json_string(text_or_hex({static_cast<const char*>(bytes), size}));
  }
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
