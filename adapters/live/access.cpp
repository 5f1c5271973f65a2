#include "adapters/live/access.hpp"

#include <fmt/core.h>
#include <openssl/crypto.h>
#include <re2/re2.h>

#include <algorithm>
#include <whilst/error.hpp>

#include "engine/text/json.hpp"
#include "engine/text/wording.hpp"

namespace whilst::serve {
namespace {

/// Its time does not tell how much of a guess was right.
bool is_secret(std::string_view guess, std::string_view secret) {
  return guess.size() == secret.size() &&
         CRYPTO_memcmp(guess.data(), secret.data(), secret.size()) == 0;
}

}  // namespace

void Access::check_listening(const net::Address& address) const {
  if (address.is_local()) return;
  if (!net::is_ip_address(address.host))
    throw QueryError("to listen, give `localhost` or an IP address; 0.0.0.0 stands for them all");
  if (token || insecure) return;
  throw QueryError(
      "other machines can reach this address, so it needs a token: give --token-file FILE, or set "
      "WHILST_TOKEN; or let anyone in with --insecure");
}

bool Access::is_token_line(std::string_view line) const {
  static const RE2 form(R"(\{"\$token":(".*")\})");
  std::string canonical;
  std::string given;
  return token && canonicalize_json(line, canonical).empty() &&
         RE2::FullMatch(canonical, form, &given) && is_secret(given, json_string(*token));
}

bool Access::has_token(const net::HttpHead& request) const {
  const std::string_view given = request.field("Authorization").value_or("");
  const std::string_view scheme = given.substr(0, given.find(' '));
  // InfluxDB's clients say the second.
  return token && (same_name(scheme, "Bearer") || same_name(scheme, "Token")) &&
         is_secret(trim(given.substr(scheme.size())), *token);
}

std::string Access::why_foreign(const net::HttpHead& request) const {
  // A page can point a name of its own at this machine, and is then of the same origin.
  const std::string_view authority = request.field("Host").value_or("localhost");
  const std::string host = net::host_of(authority);
  const auto is_host = [&](const std::string& name) { return same_name(name, host); };
  if (host != "localhost" && !net::is_ip_address(host) && std::ranges::none_of(host_names, is_host))
    return fmt::format("the server is not known as {}; --allow-host NAME adds a name", quote(host));

  const std::optional<std::string_view> origin = request.field("Origin");
  const auto is_own = [&](std::string_view scheme) {
    return same_name(*origin, fmt::format("{}://{}", scheme, authority));
  };
  if (!origin || is_own("http") || is_own("https")) return {};
  return fmt::format("a web page from {} may not use this server", quote(*origin));
}

bool offers_token(std::string_view line) {
  static const RE2 start(R"(^\s*\{\s*"\$token")", RE2::Latin1);
  return RE2::PartialMatch({line.data(), line.size()}, start);
}

}  // namespace whilst::serve
