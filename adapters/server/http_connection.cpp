#include <fmt/core.h>

#include "adapters/live/limits.hpp"
#include "adapters/server/routes.hpp"
#include "engine/text/wording.hpp"

namespace whilst::serve {
namespace {

/// So that a proxy does not take a quiet stream of events for a dead one.
constexpr Duration kPingPeriod = std::chrono::seconds(15);

std::string head_of(int status, std::string_view type, std::string_view fields) {
  return fmt::format(
      "HTTP/1.1 {} {}\r\nContent-Type: {}\r\nCache-Control: no-store\r\n"
      "X-Content-Type-Options: nosniff\r\n{}\r\n",
      status, net::reason_phrase(status), type, fields);
}

/// Answers requests one at a time, in their order.
class HttpConnection : public Connection {
 public:
  HttpConnection(Arrival arrival, Routes& routes)
      : Connection(std::move(arrival)), routes_(routes) {}

 private:
  enum class State : std::uint8_t { reading, unpacking, answering, streaming };
  using Part = net::HttpParser::Part;

  void on_open() override { expect_within(kHttpSilenceTime, ""); }

  void on_bytes(std::string_view bytes) override {
    if (state_ == State::streaming) return;
    if (!parser_.is_within_message()) expect_head();
    parser_.add(bytes);
    read_requests();
  }

  void on_tick(Duration now) override {
    if (state_ != State::streaming || now - pinged_ < kPingPeriod) return;
    pinged_ = now;
    send(make_chunk(":\n\n"), SIZE_MAX);
  }

  void on_end() override {
    if (posted_) posted_->abandon();
    finish();
  }

  void on_close() override {
    if (posted_) posted_->abandon();
  }

  void expect_head() { expect_within(kGreetingTime, "no whole request"); }
  void expect_body() { expect_within(kHttpSilenceTime, "no more of its request's body"); }

  void read_requests() {
    while (state_ == State::reading && is_reading()) {
      const Part part = next_part();
      if (part == Part::none_yet) return;
      if (part == Part::head) route(parser_.head());
      if (part == Part::body) take_body(parser_.body());
      if (part == Part::end && posted_) answer_post();
      if (part == Part::end) expect_request();
    }
  }

  Part next_part() {
    try {
      return parser_.next();
    } catch (const RunError& error) {
      const std::string reason = std::string("this is not HTTP: ") + error.what();
      listener().note_cut(Cut::protocol, peer(), reason);
      if (posted_) posted_->abandon();
      reply(error_reply(400, reason), true);
      return Part::none_yet;
    }
  }

  void expect_request() {
    parser_.is_within_message() ? expect_head() : expect_within(kHttpSilenceTime, "");
  }

  void route(const net::HttpHead& request) {
    const Routes::Target target = routes_.find(request, context().access);
    const auto* direct = std::get_if<Reply>(&target);
    set_known(direct == nullptr || direct->status == 200);
    if (direct != nullptr) {
      const bool is_denied = direct->status == 401 || direct->status == 403;
      if (is_denied || request.method == "POST") log_refusal(*direct);
      reply(*direct, request.has_body);
    } else if (const auto* post = std::get_if<Routes::Post>(&target)) {
      posted_.emplace(context(), *post->input, *this, request, post->protocol);
      expect_body();
      if (same_name(request.field("Expect").value_or(""), "100-continue"))
        send(make_chunk("HTTP/1.1 100 Continue\r\n\r\n"), kMostUnreadReplyBytes);
    } else if (const auto* task = std::get_if<Routes::Task>(&target)) {
      (*task)(await_reply(request.has_body));
    } else {
      stream(*std::get<Broadcast*>(target));
    }
  }

  void log_refusal(const Reply& refusal) const {
    const std::string_view body = refusal.body;
    context().log.say_sparingly(
        fmt::format("http {}", refusal.status),
        fmt::format("{}: refused {}: {}", listener().owner(), peer(),
                    printable(body.substr(0, body.size() - (body.ends_with('\n') ? 1 : 0)))));
  }

  void take_body(std::string_view bytes) {
    expect_body();
    posted_->take(bytes);
    if (posted_->has_failed()) {
      answer_post();
    } else if (posted_->has_more_to_unpack()) {
      state_ = State::unpacking;
      posted_->await_room(if_alive([this, resume = pause()](Connection& /*alive*/) {
        state_ = State::reading;
        if (is_reading()) take_body({});
        read_requests();
        resume();
      }));
    }
  }

  /// No more is read until the result has been called.
  std::function<void(const Reply&)> await_reply(bool is_last) {
    state_ = State::answering;
    return [this, weak = weak_from_this(), is_last, resume = pause()](const Reply& answer) {
      const std::shared_ptr<Connection> alive = weak.lock();
      if (alive == nullptr) return;
      if (answer.status >= 400 && parser_.head().target.starts_with("/inputs/"))
        log_refusal(answer);
      reply(answer, is_last);
      state_ = State::reading;
      read_requests();
      resume();
    };
  }

  void answer_post() {
    posted_->end(await_reply(posted_->has_failed()));
    posted_.reset();
  }

  void reply(const Reply& answer, bool is_last) {
    ++routes_.replies[answer.status];
    is_last = is_last || !parser_.head().keeps_alive;
    const std::string fields = fmt::format(
        "{}Connection: {}\r\n{}",
        answer.status == 204 ? "" : fmt::format("Content-Length: {}\r\n", answer.body.size()),
        is_last ? "close" : "keep-alive", answer.fields);
    send(make_chunk(head_of(answer.status, answer.type, fields) +
                    (parser_.head().method == "HEAD" ? "" : answer.body)),
         kMostUnreadReplyBytes);
    if (is_last) finish();
  }

  void stream(Broadcast& output) {
    ++routes_.replies[200];
    // Without the second field, nginx holds events back until it has a buffer full.
    std::string head =
        head_of(200, "text/event-stream", "Connection: close\r\nX-Accel-Buffering: no\r\n");
    if (parser_.head().method == "HEAD") {
      send(make_chunk(std::move(head)), kMostUnreadReplyBytes);
      finish();
      return;
    }
    state_ = State::streaming;
    expect_nothing();
    pinged_ = context().clock.uptime();
    output.subscribe(shared_from_this(), std::move(head));
  }

  Routes& routes_;
  net::HttpParser parser_;
  State state_ = State::reading;
  std::optional<PostedRecords> posted_;
  Duration pinged_{};
};

}  // namespace

std::shared_ptr<Connection> make_http_connection(Arrival arrival, Routes& routes) {
  return std::make_shared<HttpConnection>(std::move(arrival), routes);
}

}  // namespace whilst::serve
