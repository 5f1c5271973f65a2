#include "adapters/net/http_parser.hpp"

#include <algorithm>
#include <boost/beast/http/basic_parser.hpp>
#include <boost/beast/http/status.hpp>
#include <charconv>
#include <whilst/error.hpp>

#include "engine/text/wording.hpp"

namespace whilst::net {

namespace http = boost::beast::http;

std::optional<std::string_view> HttpHead::field(std::string_view name) const {
  const auto found =
      std::ranges::find_if(fields, [&](const auto& field) { return same_name(field.first, name); });
  return found == fields.end() ? std::nullopt : std::optional<std::string_view>(found->second);
}

class HttpParser::Message : http::basic_parser<true> {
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
  using Text = boost::beast::string_view;
  using ErrorCode = boost::beast::error_code;

  bool put_some() {
    const std::string_view rest = std::string_view(owner_.bytes_).substr(owner_.used_);
    if (rest.empty()) return false;
    ErrorCode error;
    const std::size_t used = put(boost::asio::buffer(rest.data(), rest.size()), error);
    owner_.used_ += used;
    // Beast itself would wait for ever for the end of a chunk's header.
    if (error == http::error::need_more && rest.size() - used > kMostHeadBytes)
      error = http::error::header_limit;
    if (error && error != http::error::need_more) throw RunError(error.message());
    return !error;
  }

  Part take_head() {
    if (const auto length = content_length()) head_.body_bytes = *length;
    head_.has_body = !is_done();
    head_.keeps_alive = keep_alive();
    owner_.head_ = std::move(head_);
    return Part::head;
  }

  void on_request_impl(http::verb /*verb*/, Text method, Text target, int /*version*/,
                       ErrorCode& /*error*/) override {
    head_.method = method;
    head_.target = target;
  }
  void on_field_impl(http::field /*field*/, Text name, Text value, ErrorCode& error) override {
    head_.fields.emplace_back(name, value);
    // Beast counts only the part of a head that it has yet to take.
    field_bytes_ += name.size() + value.size();
    if (field_bytes_ > kMostHeadBytes) error = http::error::header_limit;
  }
  std::size_t on_body_impl(Text body, ErrorCode& /*error*/) override {
    owner_.body_ = body;
    return body.size();
  }
  std::size_t on_chunk_body_impl(std::uint64_t /*left*/, Text body, ErrorCode& error) override {
    return on_body_impl(body, error);
  }
  void on_response_impl(int /*status*/, Text /*reason*/, int /*version*/,
                        ErrorCode& /*error*/) override {}
  void on_header_impl(ErrorCode& /*error*/) override {}
  void on_body_init_impl(const boost::optional<std::uint64_t>& /*length*/,
                         ErrorCode& /*error*/) override {}
  void on_chunk_header_impl(std::uint64_t /*size*/, Text /*extensions*/,
                            ErrorCode& /*error*/) override {}
  void on_finish_impl(ErrorCode& /*error*/) override {}

  HttpParser& owner_;
  HttpHead head_;
  std::size_t field_bytes_ = 0;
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

std::string percent_decoded(std::string_view text) {
  std::string decoded;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const std::string_view digits = text.substr(i + 1, 2);
    std::uint8_t byte = 0;
    const bool is_escape =
        text[i] == '%' && digits.size() == 2 &&
        std::from_chars(digits.begin(), digits.end(), byte, 16).ptr == digits.end();
    decoded.push_back(is_escape ? static_cast<char>(byte) : text[i]);
    if (is_escape) i += 2;
  }
  return decoded;
}

}  // namespace whilst::net
