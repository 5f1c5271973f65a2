#include "adapters/server/endpoints.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "adapters/formats/json/json_encoders.hpp"
#include "adapters/state/checkpoint_coordinator.hpp"
#include "engine/text/wording.hpp"

namespace whilst::serve {
namespace {

using Role = Listening::Role;
using Scheme = net::Address::Scheme;

net::Address http_address(sql::Name place) {
  if (std::ranges::all_of(place.text, is_digit)) place.text.insert(0, 1, ':');
  if (!is_address(place.text)) place.text.insert(0, "http://");
  net::Address address = address_at(place);
  if (!address.is_http() || address.path != "/")
    place.at.fail("expected a port, or an address such as 127.0.0.1:8080 or https://0.0.0.0:8443");
  return address;
}

}  // namespace

std::string Listening::owner() const {
  if (role == Role::http) return "HTTP";
  return (role == Role::input ? "input " : "output ") + quote(name);
}

Endpoints::Endpoints(const Context& context, ServedScript& script, const ServerOptions& options,
                     std::function<Status()> status)
    : context_(context), routes_{.status = std::move(status)} {
  if (options.certificate_file)
    tls_ = net::server_tls(*options.certificate_file, *options.key_file);
  for (const SocketInput& input : script.socket_inputs()) {
    if (input.declared().place || script.use_of(input.name()).used)
      add_input(input, options.http.has_value());
  }
  for (ServedOutput& output : script.outputs()) {
    if (output.address) add_output(output);
    if (options.http) add_event_stream(output);
  }
  if (options.http) {
    add_listener(
        Role::http, "", http_address(*options.http), options.http->at,
        [this](Arrival arrival) { return make_http_connection(std::move(arrival), routes_); });
  }
  const auto is_encrypted = [](const Listening& one) { return one.address.is_encrypted(); };
  if (tls_ && std::ranges::none_of(listening_, is_encrypted))
    throw QueryError(
        "nothing uses the certificate: give an address with tls://, or --http https://…");
}

void Endpoints::add_listener(Role role, const std::string& name, const net::Address& address,
                             const Location& at, Listener::Greeter greeter) {
  at.blame([&] { context_.access.check_listening(address); });
  if (address.is_encrypted() && !tls_) at.fail("TLS needs --tls-cert FILE and --tls-key FILE");
  for (const Listening& other : listening_) {
    if (other.address.text() == address.text())
      at.fail(fmt::format("{} listens there already", other.owner()));
  }
  Listening& listening = listening_.emplace_back(Listening{role, name, address});
  Listener& listener = listeners_
                           .try_emplace({role, name}, context_, listening.owner(), address,
                                        address.is_encrypted() ? tls_ : nullptr, std::move(greeter))
                           .first->second;
  listening.address = listener.address();
}

void Endpoints::add_input(const SocketInput& input, bool has_http) {
  routes_.inputs.push_back(&input);
  context_.replaced_bytes[input.name()] = 0;
  const std::optional<sql::Name>& place = input.declared().place;
  if (!place) {
    if (has_http) return;
    input.declared().name.at.fail(fmt::format(
        "input {0} has no place; add FROM 'tcp://127.0.0.1:7001', or -i {1}=PLACE, or give --http "
        "PORT and post to /inputs/{1}",
        quote(input.name()), printable(input.name())));
  }
  const net::Address address = address_at(*place);
  if (address.is_http()) {
    place->at.fail(fmt::format("for HTTP, leave the place out, give --http, and post to /inputs/{}",
                               printable(input.name())));
  }
  if (address.scheme != Scheme::udp) {
    add_listener(Role::input, input.name(), address, place->at,
                 [&input](Arrival arrival) { return make_sender(std::move(arrival), input); });
    return;
  }
  place->at.blame([&] { context_.access.check_listening(address); });
  const auto added = datagram_inputs_.try_emplace(input.name(), context_, input, address).first;
  listening_.push_back({Role::input, input.name(), added->second.address()});
}

void Endpoints::add_output(ServedOutput& output) {
  if (output.address->is_http()) {
    const Webhook::Options options{output.name, *output.address, *output.outbox, output.headers,
                                   output.authorities_file};
    output.outlets.push_back(
        &webhooks_.try_emplace(output.name, context_, output.format->make_encoder(), options)
             .first->second);
    return;
  }
  Broadcast& broadcast =
      broadcasts_.emplace_back(context_, output.format->make_encoder(),
                               Broadcast::Options{output.name, output.queue_bytes, false});
  output.outlets.push_back(&broadcast);
  add_listener(
      Role::output, output.name, *output.address, output.place_at,
      [&broadcast](Arrival arrival) { return make_subscriber(std::move(arrival), broadcast); });
}

void Endpoints::add_event_stream(ServedOutput& output) {
  RecordLayout layout = output.format->layout();
  layout.label.reset();
  Broadcast& broadcast =
      broadcasts_.emplace_back(context_, make_jsonl_encoder(std::move(layout)),
                               Broadcast::Options{output.name, output.queue_bytes, true});
  output.outlets.push_back(&broadcast);
  routes_.outputs.push_back(&broadcast);
}

void Endpoints::start_webhooks(const std::function<void(std::exception_ptr)>& on_error) {
  for (auto& [name, webhook] : webhooks_) webhook.start(on_error);
}

void Endpoints::describe(Status& status) {
  for (const auto& [key, listener] : listeners_) {
    const auto& [role, name] = key;
    if (role == Role::input) status.input_listeners[name] = listener.status();
    if (role == Role::output) status.output_listeners[name] = listener.status();
    if (role == Role::http) status.http = listener.status();
  }
  for (const auto& [name, input] : datagram_inputs_) status.datagrams[name] = input.status();
  for (const auto& [name, webhook] : webhooks_) status.webhooks[name] = webhook.status();
  for (Broadcast& broadcast : broadcasts_)
    status.subscribers[broadcast.options().output] += broadcast.subscribers();
  status.replaced_bytes = context_.replaced_bytes;
  status.replies = routes_.replies;
}

void Endpoints::tick() {
  for (auto& [key, listener] : listeners_) listener.tick();
  for (auto& [name, input] : datagram_inputs_) input.tick();
  for (auto& [name, webhook] : webhooks_) webhook.wake();
  for (Broadcast& broadcast : broadcasts_) broadcast.subscribers();
}

void Endpoints::reload_certificate(const ServerOptions& options) {
  if (!tls_) return;
  try {
    net::reload_server_tls(*tls_, *options.certificate_file, *options.key_file);
  } catch (const RunError& error) {
    context_.log.say(std::string(error.what()) + "; the old certificate stays in use");
  }
}

void Endpoints::stop_accepting() {
  for (auto& [key, listener] : listeners_) listener.stop_accepting();
  for (auto& [name, webhook] : webhooks_) webhook.hurry();
}

bool Endpoints::has_unread() const {
  const auto has = [](const auto& entry) { return entry.second.has_unread(); };
  return std::ranges::any_of(listeners_, has) || std::ranges::any_of(datagram_inputs_, has);
}

bool Endpoints::has_unsent() const {
  const auto has = [](const auto& entry) { return entry.second.has_unsent(); };
  return std::ranges::any_of(listeners_, has) || std::ranges::any_of(webhooks_, has);
}

void Endpoints::finish() {
  for (const auto& [key, listener] : listeners_) {
    if (listener.has_unsent())
      context_.log.say(listener.owner() + ": a client had not read all that was sent to it");
  }
  for (auto& [name, webhook] : webhooks_) {
    webhook.stop();
    if (const std::size_t left = webhook.status().queued; left > 0) {
      context_.log.say(fmt::format(
          "output {}: {} not delivered to its webhook{}", quote(name), count_of(left, "record"),
          context_.coordinator.has_state() ? ", and kept for the next start" : ""));
    }
  }
}

}  // namespace whilst::serve
