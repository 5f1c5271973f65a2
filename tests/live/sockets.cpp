#include "tests/live/sockets.hpp"

#include <arpa/inet.h>
#include <fmt/core.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <array>
#include <stdexcept>

#include "engine/text/wording.hpp"

namespace whilst::test {
namespace {

using Scheme = net::Address::Scheme;

constexpr int kPatienceMilliseconds = 30'000;

void check(bool is_fine, std::string_view action) {
  if (!is_fine) fail_on_file("a test's socket", action);
}

bool is_readable(const Descriptor& descriptor, int milliseconds) {
  pollfd request{descriptor.number(), POLLIN, 0};
  return ::poll(&request, 1, milliseconds) > 0;
}

sockaddr_in loopback(std::uint16_t port) {
  return {AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}, {}};
}

template <class Endpoint>
Descriptor connect_to(Endpoint endpoint, int family, int type) {
  Descriptor descriptor(::socket(family, type | SOCK_CLOEXEC, 0));
  const int on = 1;
  ::setsockopt(descriptor.number(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  check(
      ::connect(descriptor.number(), reinterpret_cast<sockaddr*>(&endpoint), sizeof endpoint) == 0,
      "connect");
  return descriptor;
}

Descriptor connect_to(const net::Address& address) {
  if (!address.is_unix()) {
    return connect_to(loopback(address.port), AF_INET,
                      address.scheme == Scheme::udp ? SOCK_DGRAM : SOCK_STREAM);
  }
  sockaddr_un file{AF_UNIX, {}};
  address.path.copy(file.sun_path, sizeof file.sun_path - 1);
  return connect_to(file, AF_UNIX, address.has_datagrams() ? SOCK_DGRAM : SOCK_STREAM);
}

}  // namespace

Socket::Socket(const net::Address& address) : Socket(connect_to(address)) {}

Socket::Socket(Descriptor descriptor) : descriptor_(std::move(descriptor)) {}

bool Socket::send(std::string_view bytes) const {
  return ::send(descriptor_.number(), bytes.data(), bytes.size(), MSG_NOSIGNAL) ==
         std::ssize(bytes);
}

bool Socket::has_news() const {
  pollfd request{descriptor_.number(), POLLIN, 0};
  return !unread_.empty() || ::poll(&request, 1, 0) > 0;
}

void Socket::end_sending() const { ::shutdown(descriptor_.number(), SHUT_WR); }

void Socket::send_and_sync(const std::string& lines) {
  send(lines + "\n{\"$sync\":0}\n");
  if (const auto reply = line(); reply != R"({"$ack":0})")
    throw std::runtime_error("in place of an ack: " + reply.value_or("the end"));
}

bool Socket::receive() {
  if (!is_readable(descriptor_, kPatienceMilliseconds)) throw std::runtime_error("nothing came");
  std::array<char, 65'536> room{};
  const ssize_t count = ::recv(descriptor_.number(), room.data(), room.size(), 0);
  was_reset_ |= count < 0 && errno == ECONNRESET;
  if (count > 0) unread_.append(room.data(), static_cast<std::size_t>(count));
  return count > 0;
}

std::optional<std::string> Socket::line() {
  while (unread_.find('\n') == std::string::npos) {
    if (!receive()) return std::nullopt;
  }
  std::string line = unread_.substr(0, unread_.find('\n'));
  unread_.erase(0, line.size() + 1);
  if (line.ends_with('\r')) line.pop_back();
  return line;
}

std::string Socket::rest() {
  while (receive()) {
  }
  return std::exchange(unread_, {});
}

HttpMessage Socket::message() {
  HttpMessage message{line().value(), {}, {}};
  for (std::string field = line().value(); !field.empty(); field = line().value()) {
    const std::size_t colon = field.find(':');
    message.fields[lower_case(field.substr(0, colon))] = field.substr(colon + 2);
  }
  const auto length = message.fields.find("content-length");
  const std::size_t size = length == message.fields.end() ? 0 : std::stoul(length->second);
  while (unread_.size() < size && receive()) {
  }
  message.body = unread_.substr(0, size);
  unread_.erase(0, size);
  return message;
}

ListeningSocket::ListeningSocket() : descriptor_(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
  sockaddr_in endpoint = loopback(0);
  auto* const generic = reinterpret_cast<sockaddr*>(&endpoint);
  socklen_t size = sizeof endpoint;
  const int number = descriptor_.number();
  check(::bind(number, generic, size) == 0 && ::listen(number, SOMAXCONN) == 0 &&
            ::getsockname(number, generic, &size) == 0,
        "listen");
  port_ = ntohs(endpoint.sin_port);
}

std::string ListeningSocket::url(std::string_view path) const {
  return fmt::format("http://127.0.0.1:{}{}", port_, path);
}

Socket ListeningSocket::accept() const {
  if (!is_readable(descriptor_, kPatienceMilliseconds)) throw std::runtime_error("nobody called");
  return Socket(Descriptor(::accept4(descriptor_.number(), nullptr, nullptr, SOCK_CLOEXEC)));
}

bool ListeningSocket::has_caller() const { return is_readable(descriptor_, 0); }

}  // namespace whilst::test
