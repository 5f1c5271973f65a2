#pragma once

#include <variant>

#include "adapters/live/broadcast.hpp"
#include "adapters/server/posted_records.hpp"
#include "adapters/server/status.hpp"

namespace whilst::serve {

/// What can be reached over HTTP.
struct Routes {
  /// The reply, or else the input that takes the body, or the output to subscribe to.
  using Target = std::variant<Reply, TextSource*, Broadcast*>;

  std::vector<TextSource*> inputs{};
  std::vector<Broadcast*> outputs{};
  std::function<Status()> status{};
  /// How many have been given, by status.
  std::map<int, std::uint64_t> replies{};

  Target find(const net::HttpHead& request, const Access& access) const;
};

std::shared_ptr<Connection> make_http_connection(Arrival arrival, Routes& routes);

}  // namespace whilst::serve
