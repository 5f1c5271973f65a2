#pragma once

#include <unordered_set>

#include "adapters/live/context.hpp"
#include "adapters/net/streams.hpp"
#include "adapters/server/status.hpp"

namespace whilst::serve {

class Connection;
class Listener;

/// A client that has just connected.
struct Arrival {
  Listener& listener;
  std::shared_ptr<net::Channel> channel;
  std::string peer;
};

/// An address that takes connections, and those that are open.
class Listener {
 public:
  using Greeter = std::function<std::shared_ptr<Connection>(Arrival)>;

  /// `owner` begins its lines in the log, as in "input `beats`". Throws RunError.
  Listener(const Context& context, std::string owner, const net::Address& address,
           std::shared_ptr<net::Tls> tls, Greeter greeter);

  const Context& context() const { return context_; }
  const std::string& owner() const { return owner_; }
  const net::Address& address() const { return acceptor_.address(); }
  ListenerStatus status() const;

  /// Looks at the connections' time limits.
  void tick();
  void stop_accepting() { acceptor_.close(); }
  bool has_unread() const;
  bool has_unsent() const;

  // For its connections.
  void note_cut(Cut reason, const std::string& peer, std::string_view detail);
  void forget(const std::shared_ptr<Connection>& connection);

 private:
  void accept();
  void admit(Arrival arrival);
  void make_room();
  void free_a_descriptor() const;

  const Context& context_;
  std::string owner_;
  net::Acceptor acceptor_;
  Greeter greeter_;
  std::unordered_set<std::shared_ptr<Connection>> open_;
  ListenerStatus counts_;
};

}  // namespace whilst::serve
