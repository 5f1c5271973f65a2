#include "adapters/live/http_peer.hpp"

#include <fmt/core.h>
#include <re2/re2.h>

#include <ranges>
#include <whilst/version.hpp>

#include "adapters/live/listeners.hpp"
#include "adapters/net/streams.hpp"
#include "engine/text/times.hpp"
#include "engine/text/wording.hpp"

namespace whilst::serve {
namespace {

/// No message shows a value, since it may be a secret.
net::HttpClient::Headers headers_in(const Setting& setting) {
  static const RE2 pair(R"(\s*([\w-]+)\s*[=:]\s*\$?([A-Za-z_]\w*)\s*(?:,|$))");
  net::HttpClient::Headers headers;
  for (re2::StringPiece rest = setting.value; !rest.empty();) {
    std::string header;
    std::string variable;
    if (!RE2::Consume(&rest, pair, &header, &variable)) {
      setting.value_at.fail(
          "`headers` names the environment variable that holds each, as in "
          "'Authorization=PAGER_AUTH, X-Team=TEAM'");
    }
    const std::string value = secret_in(variable, setting.value_at);
    if (value.find_first_of("\r\n") != std::string::npos)
      setting.value_at.fail(quote(variable) + " holds a line break, which no header can");
    headers.emplace_back(header, value);
  }
  return headers;
}

net::HttpClient::Headers headers_of(const Setting* given) {
  auto headers = given != nullptr ? headers_in(*given) : net::HttpClient::Headers();
  for (const auto& usual :
       {std::pair("User-Agent", "whilst/" WHILST_VERSION), {"Content-Type", "application/json"}}) {
    const auto is_it = [&](const auto& own) { return same_name(own.first, usual.first); };
    if (std::ranges::none_of(headers, is_it)) headers.emplace_back(usual);
  }
  return headers;
}

std::optional<std::string> authorities_of(sql::Declaration& declared, const net::Address& address) {
  const Setting* file = declared.settings.find("ca_file");
  if (file == nullptr) return std::nullopt;
  std::string path = (file->value_at.folder() / file->value).string();
  if (address.is_encrypted()) net::check_authorities(path);
  return path;
}

}  // namespace

bool is_url(std::string_view place) {
  const std::string scheme = lower_case(place.substr(0, place.find("//") + 2));
  return scheme == "http://" || scheme == "https://" || scheme == kVariableScheme;
}

std::string secret_in(const std::string& variable, const Location& at) {
  const char* value = std::getenv(variable.c_str());  // NOLINT(concurrency-mt-unsafe): none sets.
  if (value == nullptr) at.fail(quote(variable) + " is not in the environment");
  return value;
}

net::Address url_at(const sql::Name& place) {
  if (!is_url(place.text)) place.at.fail("expected a URL that begins with http:// or https://");
  if (!place.text.starts_with(kVariableScheme)) return address_at(place);
  const std::string variable = place.text.substr(kVariableScheme.size());
  const std::string url = secret_in(variable, place.at);
  try {
    net::Address address = net::Address::parse(trim(url.substr(0, url.find_first_of("\r\n"))));
    if (address.is_http()) return address;
  } catch (const QueryError&) {  // NOLINT(bugprone-empty-catch): its message may show the secret.
  }
  place.at.fail(quote(variable) +
                " must hold an http:// or https:// URL, with no user or password");
}

std::vector<net::Address> urls_at(const sql::Name& place) {
  std::vector<net::Address> all;
  for (const auto part : std::views::split(place.text, ',')) {
    std::string url(part.begin(), part.end());
    std::erase_if(url, [](char c) { return c == ' ' || c == '\n' || c == '\r' || c == '\t'; });
    // A comma may also stand in a URL's parameters.
    if (!all.empty() && !is_url(url) && all.back().path.find('?') != std::string::npos) {
      all.back().path += ',' + url;
    } else {
      all.push_back(url_at({url, place.at}));
    }
  }
  return all;
}

HttpPeer::HttpPeer(sql::Declaration& declared, net::Address its_address)
    : address(std::move(its_address)),
      headers(headers_of(declared.settings.find("headers"))),
      client(address, authorities_of(declared, address)) {}

std::string problem_in(const std::optional<net::HttpAnswer>& answer, Duration patience) {
  if (!answer) return "no answer within " + format_duration(patience.count());
  return answer->status == 0 ? printable(answer->text)
                             : fmt::format("it answered {}", answer->status);
}

Duration next_backoff(Duration last) {
  return std::clamp<Duration>(2 * last, kFirstBackoff, std::chrono::seconds(30));
}

}  // namespace whilst::serve
