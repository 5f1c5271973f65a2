#pragma once

#include <list>

#include "adapters/connectors/socket/senders.hpp"
#include "adapters/connectors/webhook/webhook.hpp"
#include "adapters/server/routes.hpp"
#include "adapters/server/served_script.hpp"
#include "adapters/server/server_options.hpp"

namespace whilst::serve {

/// All that a script has on the network: its listening addresses, subscribers and webhooks.
class Endpoints {
 public:
  /// Listens. `status` gives the whole server's.
  Endpoints(const Context& context, ServedScript& script, const ServerOptions& options,
            std::function<Status()> status);

  const std::vector<Listening>& listening() const { return listening_; }
  void start_webhooks(const std::function<void(std::exception_ptr)>& on_error);
  void describe(Status& status);

  void tick();
  /// Reads the certificate again. If it cannot, it logs why and keeps the one that it has.
  void reload_certificate(const ServerOptions& options);
  /// The first step of a shutdown.
  void stop_accepting();
  bool has_unread() const;
  bool has_unsent() const;
  /// The last: stops the webhooks, and logs what was not delivered.
  void finish();

 private:
  void add_input(const SocketInput& input, bool has_http);
  void add_output(ServedOutput& output);
  void add_event_stream(ServedOutput& output);
  void add_listener(Listening::Role role, const std::string& name, const net::Address& address,
                    const Location& at, Listener::Greeter greeter);

  const Context& context_;
  std::shared_ptr<net::Tls> tls_;
  Routes routes_;
  std::list<Broadcast> broadcasts_;
  std::map<std::string, Webhook> webhooks_;
  std::map<std::string, DatagramInput> datagram_inputs_;
  std::map<std::pair<Listening::Role, std::string>, Listener> listeners_;
  std::vector<Listening> listening_;
};

}  // namespace whilst::serve
