#include "adapters/connectors/kafka/topic.hpp"

#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <fstream>

#include "adapters/live/http_peer.hpp"
#include "engine/text/wording.hpp"

namespace whilst::kafka {
namespace {

/// Each option that names a file, and its property.
constexpr std::array<std::pair<const char*, const char*>, 3> kFileOptions = {
    {{"ca_file", "ssl.ca.location"},
     {"certificate_file", "ssl.certificate.location"},
     {"key_file", "ssl.key.location"}}};

/// The variable's value for env://NAME, and otherwise the option's own.
std::string value_or_secret(const Setting& setting) {
  if (!setting.value.starts_with(serve::kVariableScheme)) return setting.value;
  std::string secret =
      serve::secret_in(setting.value.substr(serve::kVariableScheme.size()), setting.value_at);
  secret.erase(secret.find_last_not_of("\r\n") + 1);
  return secret;
}

std::string existing_file(const Setting& setting) {
  std::string path = (setting.value_at.folder() / setting.value).string();
  if (!std::ifstream(path)) setting.value_at.fail(printable(path) + " cannot be read");
  return path;
}

/// No message shows a line, since it may hold a secret.
void read_properties(const Setting& file, Properties& properties) {
  static const RE2 nothing(R"((?:\x{FEFF})?\s*(?:#.*)?)");
  static const RE2 pair(R"((?:\x{FEFF})?\s*([\w.]+)\s*=\s*(.*?)\s*)");
  std::ifstream lines(existing_file(file));
  int number = 1;
  for (std::string line, name, value; std::getline(lines, line); ++number) {
    if (RE2::FullMatch(line, nothing)) continue;
    if (!RE2::FullMatch(line, pair, &name, &value))
      file.value_at.fail(fmt::format("line {} of this file is not name=value", number));
    properties[name] = value;
  }
}

}  // namespace

Topic::Topic(sql::Declaration& declared) : address_(declared.place->text) {
  static const RE2 form(R"((?i)kafka://([\w.:\[\], -]+)/([\w.-]{1,249}))");
  if (!RE2::FullMatch(address_, form, &brokers_, &name_))
    declared.place->at.fail("expected brokers and a topic, as in kafka://host:9092/orders");

  static const RE2 port(R"(:(\d+)\s*(?:,|$))");
  re2::StringPiece rest(brokers_);
  for (double number = 0; RE2::FindAndConsume(&rest, port, &number);) {
    if (number < 1 || number > UINT16_MAX) declared.place->at.fail("a port is from 1 to 65535");
  }

  Settings& settings = declared.settings;
  mechanism_ = settings.choice<std::string>(
      "sasl",
      {{"plain", "PLAIN"}, {"scram-sha-256", "SCRAM-SHA-256"}, {"scram-sha-512", "SCRAM-SHA-512"}});
  const Setting* password = settings.find("password");
  if (password != nullptr && !password->value.starts_with(serve::kVariableScheme))
    declared.name.at.fail("`password` names the variable that holds it, as 'env://KAFKA_PASSWORD'");
  const int given = (mechanism_ ? 1 : 0) + (password != nullptr ? 1 : 0) +
                    (settings.find("user") != nullptr ? 1 : 0);
  if (given % 3 != 0) declared.name.at.fail("`sasl`, `user` and `password` go together");
  const bool has_file = std::ranges::any_of(
      kFileOptions, [&](const auto& option) { return settings.find(option.first) != nullptr; });
  is_encrypted_ = settings.boolean("tls").value_or(mechanism_ || has_file);
  settings_ = settings;
}

Properties Topic::properties() const {
  Settings settings = settings_;
  Properties all = {{"bootstrap.servers", brokers_}, {"client.id", "whilst"}};
  if (const Setting* file = settings.find("properties_file")) read_properties(*file, all);
  if (mechanism_) {
    all["sasl.mechanisms"] = *mechanism_;
    all["sasl.username"] = value_or_secret(*settings.find("user"));
    all["sasl.password"] = value_or_secret(*settings.find("password"));
    all["security.protocol"] = is_encrypted_ ? "sasl_ssl" : "sasl_plaintext";
  } else if (is_encrypted_) {
    std::string& protocol = all["security.protocol"];
    protocol = lower_case(protocol).starts_with("sasl") ? "sasl_ssl" : "ssl";
  }
  for (const auto& [option, property] : kFileOptions) {
    if (const Setting* file = settings.find(option)) all[property] = existing_file(*file);
  }
  return all;
}

}  // namespace whilst::kafka
