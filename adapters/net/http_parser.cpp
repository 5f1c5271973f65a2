#include "adapters/net/http_parser.hpp"

#include <algorithm>
#include <boost/beast/http/buffer_body.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/status.hpp>
#include <whilst/error.hpp>

#include "engine/text/wording.hpp"

namespace whilst::net {

namespace http = boost::beast::http;

std::optional<std::string_view> HttpHead::field(std::string_view name) const {
  const auto found =
      std::ranges::find_if(fields, [&](const auto& field) { return same_name(field.first, name); });
  return found == fields.end() ? std::nullopt : std::optional<std::string_view>(found->second);
}

class HttpParser::Message : http::request_parser<http::buffer_body> {
 public:
  explicit Message(HttpParser& owner) : owner_(owner) {
    header_limit(kMostHeadBytes);
    body_limit(UINT64_MAX);
  }

  Part next() {
    while (!is_done()) {
      const bool had_head = is_header_done();
      const bool needs_more = !put_some();
      if (!had_head && is_header_done()) return take_head();
      if (!owner_.body_.empty()) return Part::body;
      if (needs_more) return Part::none_yet;
    }
    return Part::end;
  }

 private:
  bool put_some() {
    const std::string_view rest = std::string_view(owner_.bytes_).substr(owner_.used_);
    if (rest.empty()) return false;
    const bool had_head = is_header_done();
    if (had_head && room_.size() < rest.size()) room_.resize(rest.size());
    get().body() = {room_.data(), room_.size()};
    boost::beast::error_code error;
    const std::size_t used = put(boost::asio::buffer(rest.data(), rest.size()), error);
    owner_.used_ += used;
    owner_.body_ = {room_.data(), room_.size() - get().body().size};
    // Beast counts only what it has yet to take of a head, and nothing of a chunk's header.
    head_bytes_ += had_head ? 0 : used;
    if (head_bytes_ > kMostHeadBytes ||
        (error == http::error::need_more && rest.size() - used > kMostHeadBytes))
      error = http::error::header_limit;
    if (error && error != http::error::need_more) throw RunError(error.message());
    return !error;
  }

  Part take_head() {
    HttpHead& head = owner_.head_;
    head = {get().method_string(), get().target(), {}, std::nullopt, !is_done(), keep_alive()};
    for (const auto& field : get()) head.fields.emplace_back(field.name_string(), field.value());
    if (const auto length = content_length()) head.body_bytes = *length;
    return Part::head;
  }

  HttpParser& owner_;
  std::string room_;
  std::size_t head_bytes_ = 0;
};

HttpParser::HttpParser() = default;

HttpParser::~HttpParser() = default;

void HttpParser::add(std::string_view bytes) {
  bytes_.erase(0, std::exchange(used_, 0));
  bytes_.append(bytes);
}

HttpParser::Part HttpParser::next() {
  body_ = {};
  if (!is_within_message()) return Part::none_yet;
  if (!message_) message_ = std::make_unique<Message>(*this);
  const Part part = message_->next();
  if (part == Part::end) message_.reset();
  return part;
}

bool HttpParser::is_within_message() const { return message_ || used_ < bytes_.size(); }

std::string_view reason_phrase(int status) {
  return http::obsolete_reason(http::int_to_status(static_cast<unsigned>(status)));
}

}  // namespace whilst::net
