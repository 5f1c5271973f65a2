#pragma once

#include <array>
#include <unordered_set>

#include "adapters/job/report.hpp"
#include "adapters/live/context.hpp"
#include "adapters/net/streams.hpp"

namespace whilst::serve {

class Connection;
class Listener;

/// Why the server ended a connection.
enum class Cut : std::uint8_t {
  token,     ///< It gave none, or a wrong one.
  protocol,  ///< It speaks something else, or its text cannot be read on.
  timeout,
  slow,     ///< It does not read what it is sent.
  crowded,  ///< It made room for a new one.
};
inline constexpr std::array<std::string_view, 5> kCutNames = {"token", "protocol", "timeout",
                                                              "slow", "crowded"};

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
  /// `kind` begins the metrics' names, and `path` the figures'.
  void report(const std::string& kind, const std::string& path, Report& report) const;
  std::uint64_t cuts(Cut reason) const { return cuts_.at(static_cast<std::size_t>(reason)); }

  /// Looks at the connections' time limits.
  void tick();
  void stop_accepting() { acceptor_.close(); }
  /// Gives up its address. Each connection ends once it has been sent what waits for it.
  void close();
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
  std::uint64_t accepted_ = 0;
  std::array<std::uint64_t, kCutNames.size()> cuts_{};
};

}  // namespace whilst::serve
