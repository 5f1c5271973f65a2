#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "adapters/net/address.hpp"
#include "engine/threads/executor.hpp"

namespace whilst::net {

/// A UDP or Unix socket that receives datagrams. It belongs to its loop's thread.
class DatagramSocket {
 public:
  /// Throws RunError if it cannot have the address.
  DatagramSocket(Executor& loop, Address address);
  DatagramSocket(const DatagramSocket&) = delete;
  DatagramSocket& operator=(const DatagramSocket&) = delete;
  ~DatagramSocket();

  /// With the port that the system chose, in place of 0.
  const Address& address() const { return address_; }

  /// Calls `ready` once, when `receive` is worth a try.
  void await(std::function<void()> ready);
  /// Nothing if none is waiting. The text is valid until the next call.
  std::optional<std::string_view> receive();
  /// Of the datagram that was received last.
  std::string sender() const;
  void close();
  bool is_open() const;
  bool has_unread() const;
  /// How many the system has dropped, because they were not received in time.
  std::uint64_t dropped() const;

 private:
  struct State;

  Address address_;
  std::unique_ptr<State> state_;
};

}  // namespace whilst::net
