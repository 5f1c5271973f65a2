#pragma once

#include <variant>

#include "adapters/live/broadcast.hpp"
#include "adapters/server/posted_records.hpp"
#include "adapters/server/server_options.hpp"
#include "adapters/server/status.hpp"

namespace whilst::serve {

/// What can be reached over HTTP.
struct Routes {
  /// Takes its time, on another thread. It then calls its argument on the network's.
  using Task = std::function<void(std::function<void(const Reply&)>)>;
  struct Post {
    TextSource* input;
    Protocol protocol;
  };
  /// The reply, or else the input that takes the body, the output to subscribe to, or what makes
  /// it.
  using Target = std::variant<Reply, Post, Broadcast*, Task>;

  std::vector<TextSource*> inputs{};
  std::vector<Broadcast*> outputs{};
  std::function<Status()> status{};
  std::function<std::string()> gauges{};
  Task reload{};
  std::function<Task(std::string name, Parameters)> view{};
  std::function<Task(Parameters)> why{};
  /// How many have been given, by status.
  std::map<int, std::uint64_t> replies{};

  Target find(const net::HttpHead& request, const Access& access) const;
};

std::shared_ptr<Connection> make_http_connection(Arrival arrival, Routes& routes);

}  // namespace whilst::serve
