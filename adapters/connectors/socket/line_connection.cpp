#include "adapters/connectors/socket/line_connection.hpp"

#include <fmt/core.h>

#include "adapters/live/limits.hpp"
#include "engine/text/json.hpp"

namespace whilst::serve {
namespace {

constexpr std::size_t kMostGreetingBytes = 4096;

/// A web page can make a browser send either of these to any port, with lines of its choice inside.
void refuse_other_protocols(std::string_view start) {
  for (const std::string_view method : {"GET /", "HEAD /", "POST /", "OPTIONS /"}) {
    if (start.starts_with(method)) throw RunError("it speaks HTTP, which is served by --http");
  }
  if (start.starts_with("\x16\x03")) throw RunError("it speaks TLS, which needs a tls:// address");
}

}  // namespace

void LineConnection::on_open() {
  if (admission_ == Admission::closed) {
    cut(Cut::token, kNotAllowed);
    return;
  }
  if (admission_ == Admission::with_token) {
    expect_within(kGreetingTime, "no token");
    return;
  }
  is_admitted_ = true;
  on_admitted();
}

void LineConnection::expect_end_of_line() { expect_within(kLineTime, "no end to its line"); }

void LineConnection::on_bytes(std::string_view bytes) {
  if (!greeting_) {
    on_text(bytes);
    return;
  }
  if (is_admitted_ && greeting_->empty()) expect_end_of_line();
  greeting_->append(bytes);
  refuse_other_protocols(*greeting_);
  // Any other start is a record's, which need not have a line's end.
  const bool is_record = is_admitted_ && greeting_->find_first_not_of("GHPO\x16{ \t") == 0;
  if (is_record || bytes.find('\n') != std::string_view::npos ||
      greeting_->size() > kMostGreetingBytes)
    take_greeting();
}

void LineConnection::on_end() {
  if (greeting_ && !greeting_->empty()) take_greeting();
  is_admitted_ ? on_text_end() : finish();
}

void LineConnection::take_greeting() {
  const std::string text = *std::exchange(greeting_, std::nullopt);
  const std::string_view line = std::string_view(text).substr(0, text.find('\n'));
  const bool has_token = offers_token(line);
  if (!is_admitted_ && !context().access.is_token_line(line)) {
    refuse(Cut::token,
           has_token ? "the token is wrong" : R"(the first line must be {"$token":"…"})");
    return;
  }
  expect_nothing();
  if (!std::exchange(is_admitted_, true)) on_admitted();
  on_text(std::string_view(text).substr(has_token ? line.size() : 0));
}

void LineConnection::refuse(Cut kind, std::string_view reason) {
  is_refused_ = true;
  listener().note_cut(kind, peer(), reason);
  send(make_chunk(fmt::format("{{\"$error\":{}}}\n", json_string(reason))), 0);
  finish();
}

}  // namespace whilst::serve
