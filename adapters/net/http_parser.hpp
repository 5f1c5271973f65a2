#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace whilst::net {

/// What stands before the body of a request.
struct HttpHead {
  std::string method;
  std::string target;
  std::vector<std::pair<std::string, std::string>> fields;
  std::optional<std::uint64_t> body_bytes;
  bool has_body = false;
  bool keeps_alive = false;

  /// The first of that name, in any letter case.
  std::optional<std::string_view> field(std::string_view name) const;
};

/// Splits a connection's bytes into HTTP requests, one after another. It does no I/O, and never
/// holds a whole body.
class HttpParser {
 public:
  static constexpr std::size_t kMostHeadBytes = std::size_t{16} * 1024;

  enum class Part : std::uint8_t { none_yet, head, body, end };

  HttpParser();
  HttpParser(const HttpParser&) = delete;
  HttpParser& operator=(const HttpParser&) = delete;
  ~HttpParser();

  void add(std::string_view bytes);
  /// Throws RunError if the bytes are not HTTP, or a head is too long.
  Part next();
  /// Whether some of a message has come, and not its end.
  bool is_within_message() const;

  /// From `Part::head` until the next.
  const HttpHead& head() const { return head_; }
  /// The piece that `next` has just found.
  std::string_view body() const { return body_; }

 private:
  class Message;

  std::unique_ptr<Message> message_;
  std::string bytes_;
  std::size_t used_ = 0;
  HttpHead head_;
  std::string_view body_;
};

/// "Not Found" for 404.
std::string_view reason_phrase(int status);

}  // namespace whilst::net
