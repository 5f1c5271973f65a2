#include "adapters/connectors/kafka/schema_registry.hpp"

#include <fmt/core.h>

#include <boost/endian/conversion.hpp>
#include <nlohmann/json.hpp>

#include "engine/text/json.hpp"
#include "engine/text/wording.hpp"

namespace whilst::kafka {
namespace {

constexpr std::size_t kPrefixBytes = 5;
constexpr int kSchemaNotFound = 40403;

bool has_prefix(std::string_view bytes) { return bytes.size() >= kPrefixBytes && bytes[0] == 0; }

net::Address registry_of(sql::Declaration& declared) {
  SchemaRegistry::check_option(declared);
  const Setting& setting = *declared.settings.find("registry");
  net::Address address = serve::url_at({setting.value, setting.value_at});
  if (address.path.ends_with('/')) address.path.pop_back();
  return address;
}

/// A member of the answer's JSON object, or null.
nlohmann::json member_of(const net::HttpAnswer& answer, const char* name) {
  const auto object = nlohmann::json::parse(answer.text, nullptr, false);
  return object.is_object() ? object.value(name, nlohmann::json()) : nlohmann::json();
}

}  // namespace

void SchemaRegistry::check_option(sql::Declaration& declared) {
  if (declared.settings.find("registry") == nullptr)
    declared.name.at.fail("Avro needs a schema registry, as in registry = 'http://host:8081'");
}

SchemaRegistry::SchemaRegistry(sql::Declaration declared)
    : declared_(std::move(declared)), address_(registry_of(declared_)) {
  const serve::HttpPeer checked(declared_, address_);
}

net::HttpAnswer SchemaRegistry::ask(const std::string& path,
                                    const std::optional<std::string>& body) {
  constexpr std::chrono::seconds kPatience(5);
  constexpr std::size_t kMostBytes = std::size_t{4} << 20U;
  net::Address address = address_;
  address.path += path;
  serve::HttpPeer peer(declared_, std::move(address));
  const auto gives_up = [deadline = std::chrono::steady_clock::now() + kPatience] {
    return std::chrono::steady_clock::now() >= deadline;
  };
  const std::optional<net::HttpAnswer> answer =
      body ? peer.client.post(peer.headers, *body, gives_up)
           : peer.client.get(peer.headers, kMostBytes, gives_up);
  if (answer && (answer->status == 200 || member_of(*answer, "error_code") == kSchemaNotFound))
    return *answer;
  throw Unavailable(fmt::format("the schema registry {}: {}", address_.text(),
                                answer && answer->status == 409
                                    ? "the output's columns do not fit the topic's earlier schemas"
                                    : serve::problem_in(answer, kPatience)));
}

AvroReader& SchemaRegistry::reader_of(std::uint32_t number) {
  constexpr std::size_t kMostUnknown = 1024;
  const auto now = std::chrono::steady_clock::now();
  const auto asked = unknown_.find(number);
  if (!readers_.contains(number) &&
      (asked == unknown_.end() || now - asked->second > std::chrono::seconds(10))) {
    const net::HttpAnswer answer = ask(fmt::format("/schemas/ids/{}", number), std::nullopt);
    const nlohmann::json schema = member_of(answer, "schema");
    if (answer.status == 200 && !schema.is_string())
      throw Unavailable(address_.text() + " does not answer as a schema registry does");
    try {
      if (answer.status == 200)
        readers_.emplace(number, std::make_unique<AvroReader>(schema.get<std::string>()));
    } catch (const RunError& error) {
      readers_.emplace(number, error.what());
    }
    if (unknown_.size() >= kMostUnknown) unknown_.clear();
    unknown_[number] = now;
  }
  const auto found = readers_.find(number);
  if (found == readers_.end()) throw RunError(fmt::format("the registry has no schema {}", number));
  if (const auto* problem = std::get_if<std::string>(&found->second))
    throw RunError(fmt::format("schema {} cannot be read: {}", number, *problem));
  return *std::get<0>(found->second);
}

std::string SchemaRegistry::json_of(std::string_view bytes) {
  if (!has_prefix(bytes))
    throw RunError("the message does not begin with a zero and the number of an Avro schema");
  const std::uint32_t number =
      boost::endian::load_big_u32(reinterpret_cast<const unsigned char*>(&bytes[1]));
  AvroReader& reader = reader_of(number);
  try {
    return reader.json_of(bytes.substr(kPrefixBytes));
  } catch (const Error& error) {
    throw RunError(fmt::format("the message does not fit schema {}: {}", number, error.what()));
  }
}

void SchemaRegistry::translate(Message& message) {
  message.translated.reset();
  auto translated = std::make_unique<Message::Translated>();
  try {
    if (!message.value().empty()) {
      const std::string json = json_of(message.value());
      translated->text = json.starts_with('{') ? json : "{\"value\":" + json + '}';
    }
    if (has_prefix(message.key().value_or("")))
      translated->key = json_unquoted(json_of(*message.key()));
  } catch (const Unavailable&) {
    throw;
  } catch (const RunError& error) {
    // A key of other bytes may begin with a zero too.
    if (translated->text.empty() && !message.value().empty()) translated->problem = error.what();
  }
  message.translated = std::move(translated);
}

const std::string& SchemaRegistry::prefix_for(const std::string& topic, const std::string& schema) {
  if (const auto known = prefixes_.find(schema); known != prefixes_.end()) return known->second;
  const nlohmann::json number = member_of(ask(fmt::format("/subjects/{}-value/versions", topic),
                                              "{\"schema\":" + json_string(schema) + '}'),
                                          "id");
  if (!number.is_number_unsigned())
    throw Unavailable(address_.text() + " does not answer as a schema registry does");
  std::string prefix(kPrefixBytes, '\0');
  boost::endian::store_big_u32(reinterpret_cast<unsigned char*>(&prefix[1]), number);
  return prefixes_[schema] = prefix;
}

}  // namespace whilst::kafka
