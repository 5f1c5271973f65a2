#include "adapters/live/listeners.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "engine/text/wording.hpp"

namespace whilst::serve {

std::string Listening::owner() const {
  if (role == Role::http) return "HTTP";
  return (role == Role::input ? "input " : "output ") + quote(name);
}

Listeners::Listeners(std::optional<std::string> certificate_file,
                     std::optional<std::string> key_file)
    : certificate_file_(std::move(certificate_file)),
      key_file_(std::move(key_file)),
      tls_(certificate_file_ ? net::server_tls(*certificate_file_, *key_file_) : nullptr) {}

Listener& Listeners::add(const Context& context, Listening wanted, const Location& at,
                         Listener::Greeter greeter) {
  const bool is_encrypted = wanted.address.is_encrypted();
  if (is_encrypted && !tls_) at.fail("TLS needs --tls-cert FILE and --tls-key FILE");
  for (const Listening& other : all_) {
    if (other.address.text() == wanted.address.text())
      at.fail(fmt::format("{} listens there already", other.owner()));
  }
  Listener& listener = listeners_.emplace_back(context, wanted.owner(), wanted.address,
                                               is_encrypted ? tls_ : nullptr, std::move(greeter));
  wanted.address = listener.address();
  note(std::move(wanted));
  return listener;
}

void Listeners::forget(const net::Address& address) {
  std::erase_if(all_, [&](const Listening& one) { return one.address.text() == address.text(); });
}

void Listeners::check_certificate_is_used() const {
  if (tls_ && std::ranges::none_of(all_, &net::Address::is_encrypted, &Listening::address))
    throw QueryError(
        "nothing uses the certificate: give an address with tls://, or --http https://…");
}

void Listeners::tick() {
  for (Listener& listener : listeners_) listener.tick();
}

void Listeners::reload_certificate(Log& log) {
  if (!tls_) return;
  try {
    net::reload_server_tls(*tls_, *certificate_file_, *key_file_);
  } catch (const RunError& error) {
    log.say(std::string(error.what()) + "; the old certificate stays in use");
  }
}

void Listeners::stop_accepting() {
  for (Listener& listener : listeners_) listener.stop_accepting();
}

bool Listeners::has_unread() const {
  return std::ranges::any_of(listeners_, &Listener::has_unread);
}
bool Listeners::has_unsent() const {
  return std::ranges::any_of(listeners_, &Listener::has_unsent);
}

void Listeners::log_losses(Log& log) const {
  for (const Listener& listener : listeners_) {
    if (listener.has_unsent())
      log.say(listener.owner() + ": a client had not read all that was sent to it");
  }
}

net::Address address_at(const sql::Name& place) {
  net::Address address = place.at.blame([&] { return net::Address::parse(place.text); });
  if (address.is_unix()) address.path = (place.at.folder() / address.path).string();
  return address;
}

}  // namespace whilst::serve
