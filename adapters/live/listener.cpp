#include "adapters/live/listener.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "adapters/live/connection.hpp"

namespace whilst::serve {
namespace {

/// Turning the newcomer away would let connections that do nothing lock everyone out.
template <class Connections>
void cut_longest_silent(const Connections& open, std::string_view whose, std::string_view limit) {
  if (open.empty()) return;
  const auto least = std::ranges::min(open, {}, &Connection::standing)->shared_from_this();
  least->cut(Cut::crowded,
             fmt::format("of {}{} connections it was the longest silent, and another came; {}",
                         whose, open.size(), limit));
}

}  // namespace

Listener::Listener(const Context& context, std::string owner, const net::Address& address,
                   std::shared_ptr<net::Tls> tls, Greeter greeter)
    : context_(context),
      owner_(std::move(owner)),
      acceptor_(context.network, address, std::move(tls)),
      greeter_(std::move(greeter)) {
  accept();
}

void Listener::report(const std::string& kind, const std::string& path, Report& report) const {
  report.text(path + "/address", address().text());
  report.count(path + "/connections", open_.size(),
               {kind + "_connections", "Connections that are open."});
  report.count(path + "/accepted", accepted_,
               {kind + "_connections_accepted_total", "Connections accepted."});
  for (std::size_t i = 0; i < kCutNames.size(); ++i) {
    const std::string reason(kCutNames[i]);
    report.count(fmt::format("{}/cut_off/{}", path, reason), cuts_[i],
                 {kind + "_connections_cut_total",
                  "Connections that the server cut off.",
                  {{"reason", reason}}});
  }
}

void Listener::accept() {
  acceptor_.accept([this](std::error_code error, std::shared_ptr<net::Channel> channel,
                          std::string peer) {
    if (!error) {
      accept();
      admit({*this, std::move(channel), std::move(peer)});
      return;
    }
    context_.log.say_sparingly(owner_ + " accept", fmt::format("{}: cannot take a connection: {}",
                                                               owner_, error.message()));
    if (error == std::errc::too_many_files_open) free_a_descriptor();
    context_.network.after(std::chrono::milliseconds(10), [this] { accept(); });
  });
}

void Listener::admit(Arrival arrival) {
  if (open_.size() >= context_.most_connections) make_room();
  if (context_.crowd.open.size() >= context_.crowd.limit) free_a_descriptor();
  ++accepted_;
  const std::shared_ptr<Connection> connection = greeter_(std::move(arrival));
  open_.insert(connection);
  context_.crowd.open.insert(connection.get());
  connection->start();
}

void Listener::forget(const std::shared_ptr<Connection>& connection) {
  context_.crowd.open.erase(connection.get());
  open_.erase(connection);
}

void Listener::make_room() { cut_longest_silent(open_, "", "--max-connections sets the limit"); }

void Listener::free_a_descriptor() const {
  cut_longest_silent(context_.crowd.open, "the server's ",
                     "the limit on open files (`ulimit -n`) allows no more");
}

void Listener::tick() {
  const Duration now = context_.clock.uptime();
  for (const auto& connection : std::vector(open_.begin(), open_.end())) connection->tick(now);
}

void Listener::close() {
  stop_accepting();
  for (const auto& connection : std::vector(open_.begin(), open_.end()))
    connection->unsent_bytes() > 0 ? connection->finish() : connection->close();
}

bool Listener::has_unread() const { return std::ranges::any_of(open_, &Connection::has_unread); }

bool Listener::has_unsent() const {
  return std::ranges::any_of(open_, [](const auto& one) { return one->unsent_bytes() > 0; });
}

void Listener::note_cut(Cut reason, const std::string& peer, std::string_view detail) {
  const auto index = static_cast<std::size_t>(reason);
  ++cuts_.at(index);
  context_.log.say_sparingly(fmt::format("{} {}", owner_, kCutNames.at(index)),
                             fmt::format("{}: cut off {}: {}", owner_, peer, detail));
}

}  // namespace whilst::serve
