#pragma once

#include <map>
#include <optional>
#include <string>

#include "adapters/io/descriptor.hpp"
#include "adapters/net/address.hpp"

// The other end of the server's connections. These block, and throw if nothing comes for long.

namespace whilst::test {

/// A request or a response.
struct HttpMessage {
  std::string first_line;
  /// By their names in lower case.
  std::map<std::string, std::string> fields;
  std::string body;

  int status() const { return std::stoi(first_line.substr(first_line.find(' '))); }
};

class Socket {
 public:
  /// Connects, by TCP unless the scheme is UDP's or a Unix socket's.
  explicit Socket(const net::Address& address);
  explicit Socket(Descriptor descriptor);

  /// False if the peer has gone.
  bool send(std::string_view bytes) const;
  void end_sending() const;
  /// Sends a `$sync`, and waits for its `$ack`.
  void send_and_sync(const std::string& lines);

  /// Whether reading would not wait.
  bool has_news() const;
  /// Without its end. Nothing if the peer has closed.
  std::optional<std::string> line();
  /// Until the peer closes.
  std::string rest();
  HttpMessage message();
  /// Whether the peer's close was a reset.
  bool was_reset() const { return was_reset_; }

 private:
  bool receive();

  Descriptor descriptor_;
  std::string unread_;
  bool was_reset_ = false;
};

/// Listens on loopback, at a port that the system chooses.
class ListeningSocket {
 public:
  ListeningSocket();

  std::string url(std::string_view path) const;
  Socket accept() const;
  bool has_caller() const;

 private:
  Descriptor descriptor_;
  std::uint16_t port_ = 0;
};

}  // namespace whilst::test
