#pragma once

#include <list>

#include "adapters/live/listener.hpp"

namespace whilst::serve {

/// An address that a server has.
struct Listening {
  enum class Role : std::uint8_t { input, output, http };

  Role role;
  /// Of the input or output.
  std::string name;
  net::Address address;

  /// As in "input `beats`".
  std::string owner() const;
};

/// All the addresses at which a server listens.
class Listeners {
 public:
  /// Both or neither, in PEM.
  Listeners(std::optional<std::string> certificate_file, std::optional<std::string> key_file);

  /// Throws if it cannot have the address, which was given at `at`.
  Listener& add(const Context& context, Listening wanted, const Location& at,
                Listener::Greeter greeter);
  /// For one that takes no connections.
  void note(Listening listening) { all_.push_back(std::move(listening)); }
  void forget(const net::Address& address);
  /// Call it after the last of those.
  void check_certificate_is_used() const;
  const std::vector<Listening>& all() const { return all_; }

  void tick();
  /// If it cannot read the certificate again, it logs why and keeps the one that it has.
  void reload_certificate(Log& log);
  void stop_accepting();
  bool has_unread() const;
  bool has_unsent() const;
  void log_losses(Log& log) const;

 private:
  std::optional<std::string> certificate_file_;
  std::optional<std::string> key_file_;
  std::shared_ptr<net::Tls> tls_;
  std::list<Listener> listeners_;
  std::vector<Listening> all_;
};

/// The place as an address. A Unix socket's path is relative to the script.
net::Address address_at(const sql::Name& place);

}  // namespace whilst::serve
