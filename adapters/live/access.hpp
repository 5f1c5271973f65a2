#pragma once

#include <optional>
#include <string>
#include <vector>

#include "adapters/net/address.hpp"
#include "adapters/net/http_parser.hpp"

namespace whilst::serve {

/// Who may use the server.
struct Access {
  /// Every client must give it, except over a Unix socket, which the file's permissions guard.
  std::optional<std::string> token{};
  /// Whether it may listen beyond this machine with no token.
  bool insecure = false;
  /// The names that HTTP clients may call it by, beside `localhost` and IP addresses.
  std::vector<std::string> host_names{};

  /// Throws QueryError if it must not listen there.
  void check_listening(const net::Address& address) const;

  bool needs_token(const net::Address& address) const { return token && !address.is_unix(); }
  /// Whether the line is `{"$token":"…"}`, with the right one.
  bool is_token_line(std::string_view line) const;
  bool has_token(const net::HttpHead& request) const;
  /// Why the request may be a foreign web page's, or nothing.
  std::string why_foreign(const net::HttpHead& request) const;
};

/// Whether the line tries to give a token, and so is no record.
bool offers_token(std::string_view line);

}  // namespace whilst::serve
