#include "adapters/net/address.hpp"

#include <arpa/inet.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <boost/url/authority_view.hpp>
#include <boost/url/pct_string_view.hpp>
#include <ranges>
#include <whilst/error.hpp>

#include "engine/text/wording.hpp"

namespace whilst::net {
namespace {

constexpr std::array<std::string_view, 7> kSchemes = {"tcp",      "tls",  "udp",  "unix",
                                                      "unixgram", "http", "https"};
constexpr std::string_view kMark = "://";

Address::Scheme scheme_named(std::string_view name) {
  const auto* const found = std::ranges::find(kSchemes, lower_case(name));
  if (found == kSchemes.end())
    throw QueryError(
        "an address begins with tcp://, tls://, udp://, unix://, unixgram://, http://, https:// or "
        "kafka://");
  return static_cast<Address::Scheme>(found - kSchemes.begin());
}

std::uint16_t usual_port(Address::Scheme scheme) {
  if (scheme == Address::Scheme::http) return 80;
  return scheme == Address::Scheme::https ? 443 : 0;
}

}  // namespace

Address Address::parse(std::string_view text) {
  const std::size_t mark = text.find(kMark);
  Address address{scheme_named(text.substr(0, mark))};
  const std::string rest(mark == std::string_view::npos ? "" : text.substr(mark + kMark.size()));
  if (address.is_unix()) {
    if (rest.empty()) throw QueryError("a Unix socket needs a file, as in unix:///run/beats.sock");
    address.path = rest;
    return address;
  }
  // Brackets and the like are common in a query, though the standard would have them escaped.
  const std::string authority = rest.substr(0, rest.find_first_of("/?"));
  address.path = rest.substr(authority.size());
  const auto parts = boost::urls::parse_authority(authority);
  const auto is_plain = [](char c) { return c > ' ' && c <= '~' && c != '#'; };
  const std::string port = parts ? parts->port() : "";
  const bool fits = parts && !parts->has_userinfo() &&
                    std::ranges::all_of(address.path, is_plain) &&
                    (port.empty() || port == std::to_string(parts->port_number()));
  if (address.is_http() && !fits) {
    throw QueryError(
        "expected a URL such as https://example.com:8443/hook, with no password, space or #");
  }
  if (!address.is_http() && (!fits || port.empty() || !address.path.empty())) {
    throw QueryError(fmt::format("expected a host and a port, as in {}://127.0.0.1:7001",
                                 lower_case(text.substr(0, mark))));
  }
  address.host = parts->host().empty() ? "127.0.0.1" : host_of(authority);
  address.port = port.empty() ? usual_port(address.scheme) : parts->port_number();
  if (address.is_http() && !address.path.starts_with('/')) address.path.insert(0, 1, '/');
  return address;
}

bool Address::is_local() const {
  return is_unix() || host == "localhost" || host == "::1" ||
         (host.starts_with("127.") && is_ip_address(host));
}

std::string Address::authority() const {
  const std::string name = host.find(':') == std::string::npos ? host : '[' + host + ']';
  return is_http() && port == usual_port(scheme) ? name : fmt::format("{}:{}", name, port);
}

std::string Address::text() const {
  return fmt::format("{}{}{}", kSchemes.at(static_cast<std::size_t>(scheme)), kMark,
                     is_unix() ? printable(path) : authority());
}

bool is_ip_address(const std::string& host) {
  in6_addr ignored{};
  return ::inet_pton(AF_INET, host.c_str(), &ignored) == 1 ||
         ::inet_pton(AF_INET6, host.c_str(), &ignored) == 1;
}

std::string path_of(std::string_view target) {
  const auto path = boost::urls::make_pct_string_view(target.substr(0, target.find('?')));
  return path ? path->decode() : "";
}

std::optional<std::map<std::string, std::string>> parameters_of(std::string_view target) {
  std::map<std::string, std::string> parameters;
  const std::size_t mark = target.find('?');
  if (mark == std::string_view::npos) return parameters;
  // People type quotes and signs as they are, which the grammar of a URL does not allow.
  for (const auto part : std::views::split(target.substr(mark + 1), '&')) {
    std::string text(part.begin(), part.end());
    std::ranges::replace(text, '+', ' ');
    const std::size_t equals = std::min(text.find('='), text.size());
    const auto value = boost::urls::make_pct_string_view(
        std::string_view(text).substr(std::min(equals + 1, text.size())));
    if (!value) return std::nullopt;
    if (!text.empty()) parameters[text.substr(0, equals)] = value->decode();
  }
  return parameters;
}

std::string host_of(std::string_view authority) {
  if (authority.starts_with('[')) return lower_case(authority.substr(1, authority.find(']') - 1));
  return lower_case(authority.substr(0, authority.find(':')));
}

}  // namespace whilst::net
