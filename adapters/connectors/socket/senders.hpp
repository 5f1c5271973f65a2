#pragma once

#include "adapters/live/record_stream.hpp"
#include "adapters/net/datagrams.hpp"

namespace whilst::serve {

/// A connection that sends records to the input, and gets an `$ack` for each `$sync`.
std::shared_ptr<Connection> make_sender(Arrival arrival, const SocketInput& input);

/// Receives datagrams of whole lines for an input. All their senders are one producer.
class DatagramInput {
 public:
  /// Throws RunError if it cannot have the address.
  DatagramInput(const Context& context, const SocketInput& input, const net::Address& address);

  const net::Address& address() const { return socket_.address(); }
  const DatagramStatus& status() const { return counts_; }
  /// Logs what the system has dropped.
  void tick();
  bool has_unread() const { return socket_.has_unread(); }

 private:
  void receive();
  void add(std::string_view datagram, std::string& lines);
  void complain(std::string_view problem) const;

  const Context& context_;
  const SocketInput& input_;
  net::DatagramSocket socket_;
  std::optional<RecordStream> records_;
  DatagramStatus counts_;
};

}  // namespace whilst::serve
