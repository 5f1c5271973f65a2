#include "adapters/net/streams.hpp"

#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>

#include <boost/asio/basic_socket_acceptor.hpp>
#include <boost/asio/connect.hpp>
#include <boost/asio/generic/stream_protocol.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/local/stream_protocol.hpp>
#include <boost/asio/ssl.hpp>
#include <cstring>
#include <filesystem>

#include "adapters/net/listening.hpp"
#include "engine/text/wording.hpp"

namespace whilst::net {

namespace asio = boost::asio;
namespace ssl = asio::ssl;

struct Tls {
  ssl::context context;
};

namespace {

using Protocol = asio::generic::stream_protocol;
using Tcp = asio::ip::tcp;
using ErrorCode = boost::system::error_code;

/// Results are not held back to fill a packet, and a peer whose machine has vanished is found out
/// in two minutes.
void tune_tcp(Protocol::socket& socket) {
  const auto set = [&](int level, int option, int value) {
    ::setsockopt(socket.native_handle(), level, option, &value, sizeof value);
  };
  set(IPPROTO_TCP, TCP_NODELAY, 1);
  set(SOL_SOCKET, SO_KEEPALIVE, 1);
  set(IPPROTO_TCP, TCP_KEEPIDLE, 60);
  set(IPPROTO_TCP, TCP_KEEPINTVL, 10);
  set(IPPROTO_TCP, TCP_KEEPCNT, 6);
}

class SocketChannel : public Channel, public std::enable_shared_from_this<SocketChannel> {
 public:
  SocketChannel(Protocol::socket socket, std::shared_ptr<Tls> tls)
      : socket_(std::move(socket)), tls_(std::move(tls)) {
    if (tls_) secure_.emplace(socket_, tls_->context);
  }

  void open(Done done) override {
    if (!secure_) {
      done({});
      return;
    }
    secure_->async_handshake(
        ssl::stream_base::server,
        [self = shared_from_this(), done = std::move(done)](ErrorCode error) { done(error); });
  }

  void read(std::span<char> room, ReadDone done) override {
    auto handler = [self = shared_from_this(), done = std::move(done)](ErrorCode error,
                                                                       std::size_t bytes) {
      const bool has_ended = error == asio::error::eof || error == ssl::error::stream_truncated;
      done(has_ended ? ErrorCode() : error, bytes);
    };
    const asio::mutable_buffer buffer(room.data(), room.size());
    secure_ ? secure_->async_read_some(buffer, std::move(handler))
            : socket_.async_read_some(buffer, std::move(handler));
  }

  void write(std::span<const std::string_view> pieces, Done done) override {
    std::vector<asio::const_buffer> buffers;
    for (const std::string_view piece : pieces) buffers.emplace_back(piece.data(), piece.size());
    auto handler = [self = shared_from_this(), done = std::move(done)](
                       ErrorCode error, std::size_t /*bytes*/) { done(error); };
    // Left to itself, Asio writes only 64 KiB in each turn of the loop.
    const auto all = [](ErrorCode error, std::size_t /*bytes*/) { return error ? 0 : SIZE_MAX; };
    secure_ ? asio::async_write(*secure_, buffers, all, std::move(handler))
            : asio::async_write(socket_, buffers, all, std::move(handler));
  }

  void await_hang_up(std::function<void()> done) override {
    socket_.async_wait(Protocol::socket::wait_error,
                       [done = std::move(done)](ErrorCode /*error*/) { done(); });
  }

  bool has_unread() const override {
    ErrorCode ignored;
    return socket_.available(ignored) > 0;
  }

  bool has_room() override {
    pollfd request{socket_.native_handle(), POLLOUT, 0};
    return ::poll(&request, 1, 0) == 1 && request.revents == POLLOUT;
  }

  void end_writing() override {
    if (secure_) {
      secure_->async_shutdown([self = shared_from_this()](ErrorCode /*error*/) {});
    } else {
      ::shutdown(socket_.native_handle(), SHUT_WR);
    }
  }

  void reset_on_close(bool resets) override {
    const linger at_once{resets ? 1 : 0, 0};
    ::setsockopt(socket_.native_handle(), SOL_SOCKET, SO_LINGER, &at_once, sizeof at_once);
  }

  void close() override {
    ErrorCode ignored;
    std::ignore = socket_.close(ignored);
  }

 private:
  Protocol::socket socket_;
  std::shared_ptr<Tls> tls_;
  std::optional<ssl::stream<Protocol::socket&>> secure_;
};

/// Gives a failure the name of the file.
void load(const std::string& file, std::string_view what, const std::function<void()>& action) {
  try {
    action();
  } catch (const boost::system::system_error& error) {
    const std::string cause =
        ::access(file.c_str(), R_OK) == 0 ? error.code().message() : "it cannot be read";
    throw RunError(fmt::format("{}: cannot load it as {}: {}", printable(file), what, cause));
  }
}

}  // namespace

std::shared_ptr<Tls> server_tls(const std::string& certificate_file, const std::string& key_file) {
  auto tls = std::make_shared<Tls>(Tls{ssl::context(ssl::context::tls_server)});
  SSL_CTX_set_min_proto_version(tls->context.native_handle(), TLS1_2_VERSION);
  // Otherwise OpenSSL asks for a key's password on the terminal.
  tls->context.set_password_callback([](auto /*length*/, auto /*use*/) { return std::string(); });
  load(certificate_file, "a certificate chain in PEM",
       [&] { tls->context.use_certificate_chain_file(certificate_file); });
  load(key_file, "that certificate's key, in PEM and with no password",
       [&] { tls->context.use_private_key_file(key_file, ssl::context::pem); });
  if (SSL_CTX_check_private_key(tls->context.native_handle()) != 1)
    throw RunError(printable(key_file) + ": it is not that certificate's key");
  return tls;
}

void reload_server_tls(Tls& tls, const std::string& certificate_file, const std::string& key_file) {
  tls = std::move(*server_tls(certificate_file, key_file));
}

void check_authorities(const std::string& file) {
  load(file, "certificates in PEM",
       [&] { ssl::context(ssl::context::tls_client).load_verify_file(file); });
}

struct Acceptor::State {
  asio::basic_socket_acceptor<Protocol> acceptor;
  std::shared_ptr<Tls> tls;
  Protocol::endpoint peer{};
  std::uint64_t accepted = 0;
};

Acceptor::Acceptor(Executor& loop, Address address, std::shared_ptr<Tls> tls)
    : address_(std::move(address)) {
  const bool is_unix = address_.scheme == Address::Scheme::unix_socket;
  try {
    if (is_unix) remove_if_stale<asio::local::stream_protocol>(loop.context(), address_.path);
    const Protocol::endpoint endpoint =
        is_unix ? Protocol::endpoint(asio::local::stream_protocol::endpoint(address_.path))
                : Protocol::endpoint(Tcp::endpoint(ip_of(address_), address_.port));
    state_ = std::make_unique<State>(State{{loop.context(), endpoint}, std::move(tls)});
    if (!is_unix) address_.port = ip_address_of(state_->acceptor.local_endpoint()).port;
  } catch (const boost::system::system_error& error) {
    fail_to_listen(address_, error);
  }
}

Acceptor::~Acceptor() { close(); }

void Acceptor::accept(Accepted done) {
  if (!state_->acceptor.is_open()) return;
  state_->acceptor.async_accept(
      state_->peer, [this, done = std::move(done)](ErrorCode error, Protocol::socket socket) {
        if (!state_->acceptor.is_open()) return;
        if (error) {
          done(error, nullptr, {});
          return;
        }
        std::string peer = fmt::format("connection {}", ++state_->accepted);
        if (address_.scheme != Address::Scheme::unix_socket) {
          tune_tcp(socket);
          peer = ip_address_of(state_->peer).authority();
        }
        done({}, std::make_shared<SocketChannel>(std::move(socket), state_->tls), peer);
      });
}

void Acceptor::close() {
  if (!state_->acceptor.is_open()) return;
  if (address_.scheme == Address::Scheme::unix_socket) ::unlink(address_.path.c_str());
  ErrorCode ignored;
  std::ignore = state_->acceptor.close(ignored);
}

}  // namespace whilst::net
