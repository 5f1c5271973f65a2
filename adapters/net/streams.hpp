#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <system_error>

#include "adapters/net/address.hpp"
#include "engine/threads/executor.hpp"

// Connections over TCP, TLS and Unix sockets. Everything here belongs to its loop's thread.

namespace whilst::net {

/// One connection. It takes one read and one write at a time, whose memory must last until they
/// are done.
class Channel {
 public:
  using Done = std::function<void(std::error_code)>;
  /// No bytes and no error mean that the peer has sent all that it will.
  using ReadDone = std::function<void(std::error_code, std::size_t bytes)>;

  Channel() = default;
  Channel(const Channel&) = delete;
  Channel& operator=(const Channel&) = delete;
  virtual ~Channel() = default;

  /// Before anything else. It agrees on TLS.
  virtual void open(Done done) = 0;
  virtual void read(std::span<char> room, ReadDone done) = 0;
  virtual void write(std::span<const std::string_view> pieces, Done done) = 0;
  /// After the peer's last byte: `done` is called when it is gone altogether.
  virtual void await_hang_up(std::function<void()> done) = 0;
  virtual bool has_unread() const = 0;
  /// Whether a write would get on at once.
  virtual bool has_room() = 0;
  /// Tells the peer that nothing more will be written.
  virtual void end_writing() = 0;
  /// Whether a TCP peer is to get a reset in place of a clean close, even if the process is killed.
  virtual void reset_on_close(bool resets) = 0;
  /// What is under way ends with an error.
  virtual void close() = 0;
};

/// A server's certificate. Making one throws RunError.
struct Tls;
std::shared_ptr<Tls> server_tls(const std::string& certificate_file, const std::string& key_file);
/// New connections then use these files. If it throws, nothing has changed.
void reload_server_tls(Tls& tls, const std::string& certificate_file, const std::string& key_file);
/// Throws RunError unless the file has certificates.
void check_authorities(const std::string& file);

class Acceptor {
 public:
  using Accepted = std::function<void(std::error_code, std::shared_ptr<Channel>, std::string peer)>;

  /// Listens, or throws RunError. A Unix socket's file is replaced if nothing listens at it.
  Acceptor(Executor& loop, Address address, std::shared_ptr<Tls> tls);
  Acceptor(const Acceptor&) = delete;
  Acceptor& operator=(const Acceptor&) = delete;
  ~Acceptor();

  /// With the port that the system chose, in place of 0.
  const Address& address() const { return address_; }
  /// Takes one connection. After `close`, `done` is not called.
  void accept(Accepted done);
  void close();

 private:
  struct State;

  Address address_;
  std::unique_ptr<State> state_;
};

}  // namespace whilst::net
