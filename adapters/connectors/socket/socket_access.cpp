#include "adapters/connectors/socket/socket_access.hpp"

#include <algorithm>
#include <sstream>

namespace whilst::serve {

SocketAccess::SocketAccess(Settings& settings, bool has_tokens) : has_tokens_(has_tokens) {
  const Setting* allow = settings.find("allow");
  if (allow == nullptr) return;
  std::string list = allow->value;
  std::ranges::replace(list, ',', ' ');
  std::istringstream words(list);
  for (std::string word; words >> word;)
    allowed_.push_back(allow->value_at.blame([&] { return net::Network(word); }));
  if (allowed_.empty()) allow->value_at.fail("`allow` lists addresses, as in '10.0.0.0/8, ::1'");
}

void SocketAccess::check_listening(const Access& server, const net::Address& address) const {
  Access own = server;
  own.insecure |= !allowed_.empty();
  if (!has_tokens_ && !own.insecure && !address.is_local()) {
    throw QueryError(
        "other machines can reach this address, and this format's senders cannot give a token; "
        "list those that may send, as in allow = '10.0.0.0/8'");
  }
  own.check_listening(address);
}

Admission SocketAccess::admit(const Access& server, const net::Address& address,
                              std::string_view peer) const {
  if (address.is_unix()) return Admission::open;
  const auto has_peer = [&](const net::Network& range) {
    return range.contains(net::host_of(peer));
  };
  if (std::ranges::any_of(allowed_, has_peer)) return Admission::open;
  if (has_tokens_ && server.token) return Admission::with_token;
  return allowed_.empty() ? Admission::open : Admission::closed;
}

}  // namespace whilst::serve
