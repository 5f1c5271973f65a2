#pragma once

#include <vector>

#include "adapters/live/access.hpp"
#include "adapters/net/network.hpp"
#include "adapters/options/settings.hpp"

namespace whilst::serve {

enum class Admission : std::uint8_t { open, with_token, closed };

/// Who may send to one input's socket.
class SocketAccess {
 public:
  /// Reads the option `allow`. Without `has_tokens`, senders have no way to give one.
  SocketAccess(Settings& settings, bool has_tokens);

  /// Throws QueryError if nothing says who may send to that address.
  void check_listening(const Access& server, const net::Address& address) const;
  /// `peer` is a host and a port.
  Admission admit(const Access& server, const net::Address& address, std::string_view peer) const;

 private:
  std::vector<net::Network> allowed_;
  bool has_tokens_;
};

inline constexpr std::string_view kNotAllowed = "its address is not in the input's `allow`";

}  // namespace whilst::serve
