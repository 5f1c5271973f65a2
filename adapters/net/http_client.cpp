#include "adapters/net/http_client.hpp"

#include <array>
#include <whilst/error.hpp>

namespace whilst::net {

/// One connection, with the memory that its reads and writes use.
struct HttpClient::Link {
  std::shared_ptr<Channel> channel;
  HttpParser parser{HttpParser::Side::responses};
  std::string request{};
  std::array<char, 4096> room{};
  bool was_used = false;
};

void HttpClient::send(std::string request, Done done) {
  request_ = std::move(request);
  done_ = std::move(done);
  status_ = 0;
  link_ ? write() : connect();
}

std::function<void(std::error_code)> HttpClient::unless_lost(std::function<void()> action) {
  return [this, link = link_, action = std::move(action)](std::error_code error) {
    if (link == link_) error ? on_lost(error.message()) : action();
  };
}

void HttpClient::connect() {
  link_ = std::make_shared<Link>();
  link_->channel = make_client(loop_, server_, tls_);
  link_->channel->open(unless_lost([this] { write(); }));
}

void HttpClient::write() {
  link_->request = request_;
  link_->channel->write(std::array{std::string_view(link_->request)},
                        unless_lost([this] { read(); }));
}

void HttpClient::read() {
  link_->channel->read(link_->room, [this, link = link_](std::error_code error, std::size_t bytes) {
    if (link != link_) return;
    bytes > 0 ? on_read(bytes) : on_lost(error ? error.message() : "it hung up with no answer");
  });
}

void HttpClient::on_read(std::size_t bytes) {
  using Part = HttpParser::Part;
  HttpParser& parser = link_->parser;
  parser.add({link_->room.data(), bytes});
  Part part = Part::body;
  try {
    // An interim answer, in the 100s, is followed by the real one.
    while (part != Part::none_yet && (part != Part::end || status_ == 0)) {
      part = parser.next();
      if (part == Part::head && parser.head().status >= 200) status_ = parser.head().status;
    }
  } catch (const RunError& error) {
    give_up(std::string("its answer is not HTTP: ") + error.what());
    return;
  }
  if (status_ != 0 && !parser.head().keeps_alive) {
    give_up({});
  } else if (part == Part::end) {
    link_->was_used = true;
    end({});
  } else {
    read();
  }
}

/// A server may close a connection that is at rest, which is no failure.
void HttpClient::on_lost(std::string problem) {
  if (!link_->was_used || status_ != 0) {
    give_up(std::move(problem));
    return;
  }
  hang_up();
  connect();
}

void HttpClient::give_up(std::string problem) {
  hang_up();
  end(std::move(problem));
}

void HttpClient::hang_up() { std::exchange(link_, nullptr)->channel->close(); }

void HttpClient::end(std::string problem) {
  std::exchange(done_, nullptr)(status_, status_ == 0 ? std::move(problem) : "");
}

}  // namespace whilst::net
