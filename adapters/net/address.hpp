#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

namespace whilst::net {

/// Where to listen, or where a webhook is.
struct Address {
  enum class Scheme : std::uint8_t { tcp, tls, udp, unix_socket, unix_datagrams, http, https };

  Scheme scheme = Scheme::tcp;
  /// In lower case, and without the brackets of IPv6.
  std::string host{};
  std::uint16_t port = 0;
  /// A Unix socket's file, or a URL's path and query.
  std::string path{};

  /// With no host it is 127.0.0.1. Throws QueryError.
  static Address parse(std::string_view text);

  bool is_http() const { return scheme == Scheme::http || scheme == Scheme::https; }
  bool is_unix() const { return scheme == Scheme::unix_socket || scheme == Scheme::unix_datagrams; }
  bool has_datagrams() const { return scheme == Scheme::udp || scheme == Scheme::unix_datagrams; }
  bool is_encrypted() const { return scheme == Scheme::tls || scheme == Scheme::https; }
  /// Whether only this machine can reach it.
  bool is_local() const;

  /// As in a Host header.
  std::string authority() const;
  /// Without a URL's path, which may hold a secret.
  std::string text() const;
};

bool is_ip_address(const std::string& host);

/// The path of a request's target, with each %XX replaced by its byte. Empty if it is malformed.
std::string path_of(std::string_view target);
/// The parameters after its `?`, decoded as those of a form are. Nothing if they are malformed.
std::optional<std::map<std::string, std::string>> parameters_of(std::string_view target);
/// The host of a Host header, as Address has it.
std::string host_of(std::string_view authority);

}  // namespace whilst::net
