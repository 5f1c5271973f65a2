#pragma once

#include "adapters/connectors/socket/socket_access.hpp"
#include "adapters/live/record_stream.hpp"
#include "adapters/net/datagrams.hpp"

namespace whilst::serve {

/// A connection that sends records to the input, and gets an `$ack` for each `$sync`.
std::shared_ptr<Connection> make_sender(Arrival arrival, Admission admission, TextSource& input);

/// Receives datagrams of whole records for an input. All their senders are one producer.
class DatagramInput {
 public:
  /// Throws RunError if it cannot have the address.
  DatagramInput(const Context& context, TextSource& input, const net::Address& address,
                const SocketAccess& access);

  const net::Address& address() const { return socket_.address(); }
  void report(Report& report) const;
  /// Logs what the system has dropped.
  void tick();
  void close();
  bool has_unread() const { return socket_.has_unread(); }

 private:
  void receive();
  void add(std::string_view datagram);
  void complain(std::string_view problem) const;

  const Context& context_;
  TextSource& input_;
  const SocketAccess& access_;
  net::DatagramSocket socket_;
  std::optional<RecordStream> records_;
  std::uint64_t received_ = 0;
  std::uint64_t dropped_ = 0;
  std::uint64_t refused_ = 0;
};

}  // namespace whilst::serve
