#pragma once

#include "adapters/net/http_parser.hpp"
#include "adapters/net/streams.hpp"

namespace whilst::net {

/// Makes one request at a time of one server, over a connection that it keeps if it may.
class HttpClient {
 public:
  /// The status, or else 0 and why there is none. The body is thrown away.
  using Done = std::function<void(int status, std::string problem)>;

  HttpClient(EventLoop& loop, Address server, std::shared_ptr<Tls> tls)
      : loop_(loop), server_(std::move(server)), tls_(std::move(tls)) {}

  bool is_busy() const { return done_ != nullptr; }
  /// `request` is its whole text.
  void send(std::string request, Done done);
  /// Ends the request at once: with the status if that has come, and otherwise with this problem.
  void give_up(std::string problem);

 private:
  struct Link;

  void connect();
  void write();
  void read();
  void on_read(std::size_t bytes);
  void on_lost(std::string problem);
  void end(std::string problem);
  void hang_up();
  /// Does nothing once the link has been given up.
  std::function<void(std::error_code)> unless_lost(std::function<void()> action);

  EventLoop& loop_;
  Address server_;
  std::shared_ptr<Tls> tls_;
  std::shared_ptr<Link> link_;
  std::string request_;
  int status_ = 0;
  Done done_;
};

}  // namespace whilst::net
