#include "adapters/net/datagrams.hpp"

#include <linux/sock_diag.h>
#include <sys/socket.h>

#include <array>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/udp.hpp>

#include "adapters/net/listening.hpp"

namespace whilst::net {

using Udp = boost::asio::ip::udp;

struct DatagramSocket::State {
  Udp::socket socket;
  Udp::endpoint sender{};
  std::vector<char> room = std::vector<char>(UINT16_MAX);
};

DatagramSocket::DatagramSocket(EventLoop& loop, Address address) : address_(std::move(address)) {
  constexpr int kReceiveBufferBytes = 8 << 20;  // The system may grant less.
  try {
    state_ = std::make_unique<State>(
        State{Udp::socket(loop.context(), Udp::endpoint(ip_of(address_), address_.port))});
    state_->socket.set_option(Udp::socket::receive_buffer_size(kReceiveBufferBytes));
    state_->socket.non_blocking(true);
    address_.port = state_->socket.local_endpoint().port();
  } catch (const boost::system::system_error& error) {
    fail_to_listen(address_, error);
  }
}

DatagramSocket::~DatagramSocket() = default;

void DatagramSocket::await(std::function<void()> ready) {
  state_->socket.async_wait(Udp::socket::wait_read, [ready = std::move(ready)](auto error) {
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
  return Address{.host = state_->sender.address().to_string(), .port = state_->sender.port()}
      .authority();
}

bool DatagramSocket::has_unread() const { return state_->socket.available() > 0; }

std::uint64_t DatagramSocket::dropped() const {
  std::array<std::uint32_t, SK_MEMINFO_VARS> figures{};
  socklen_t size = sizeof figures;
  ::getsockopt(state_->socket.native_handle(), SOL_SOCKET, SO_MEMINFO, figures.data(), &size);
  return figures[SK_MEMINFO_DROPS];
}

}  // namespace whilst::net
