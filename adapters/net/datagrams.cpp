#include "adapters/net/datagrams.hpp"

#include <linux/sock_diag.h>
#include <sys/socket.h>

#include <array>
#include <boost/asio/generic/datagram_protocol.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/udp.hpp>
#include <boost/asio/local/datagram_protocol.hpp>

#include "adapters/net/listening.hpp"

namespace whilst::net {

using Datagrams = boost::asio::generic::datagram_protocol;

struct DatagramSocket::State {
  Datagrams::socket socket;
  Datagrams::endpoint sender{};
  /// One from this machine may be far larger than UDP's.
  std::vector<char> room = std::vector<char>(std::size_t{1} << 20U);
};

DatagramSocket::DatagramSocket(Executor& loop, Address address) : address_(std::move(address)) {
  using Local = boost::asio::local::datagram_protocol;
  constexpr int kReceiveBufferBytes = 8 << 20;  // The system may grant less.
  try {
    if (address_.is_unix()) remove_if_stale<Local>(loop.context(), address_.path);
    const Datagrams::endpoint endpoint =
        address_.is_unix()
            ? Datagrams::endpoint(Local::endpoint(address_.path))
            : Datagrams::endpoint(boost::asio::ip::udp::endpoint(ip_of(address_), address_.port));
    state_ = std::make_unique<State>(State{{loop.context(), endpoint}});
    state_->socket.set_option(Datagrams::socket::receive_buffer_size(kReceiveBufferBytes));
    state_->socket.non_blocking(true);
    if (!address_.is_unix()) address_.port = ip_address_of(state_->socket.local_endpoint()).port;
  } catch (const boost::system::system_error& error) {
    fail_to_listen(address_, error);
  }
}

DatagramSocket::~DatagramSocket() { close(); }

bool DatagramSocket::is_open() const { return state_->socket.is_open(); }

void DatagramSocket::close() {
  if (is_open() && address_.is_unix()) ::unlink(address_.path.c_str());
  boost::system::error_code ignored;
  std::ignore = state_->socket.close(ignored);
}

void DatagramSocket::await(std::function<void()> ready) {
  state_->socket.async_wait(Datagrams::socket::wait_read, [ready = std::move(ready)](auto error) {
    if (!error) ready();
  });
}

std::optional<std::string_view> DatagramSocket::receive() {
  boost::system::error_code error;
  const std::size_t bytes =
      state_->socket.receive_from(boost::asio::buffer(state_->room), state_->sender, 0, error);
  if (error) return std::nullopt;
  return std::string_view(state_->room.data(), bytes);
}

std::string DatagramSocket::sender() const {
  return address_.is_unix() ? "this machine" : ip_address_of(state_->sender).authority();
}

bool DatagramSocket::has_unread() const { return state_->socket.available() > 0; }

std::uint64_t DatagramSocket::dropped() const {
  std::array<std::uint32_t, SK_MEMINFO_VARS> figures{};
  socklen_t size = sizeof figures;
  ::getsockopt(state_->socket.native_handle(), SOL_SOCKET, SO_MEMINFO, figures.data(), &size);
  return figures[SK_MEMINFO_DROPS];
}

}  // namespace whilst::net
