#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "adapters/net/address.hpp"

namespace whilst::net {

struct HttpAnswer {
  /// 0 if there was no answer.
  int status = 0;
  /// The start of its body, or why there was no answer.
  std::string text{};
  std::chrono::seconds retry_after{};
};

/// Calls one URL, over a connection that it keeps if it may. It follows no redirect, and takes
/// a proxy from the environment. One thread at a time may use it.
class HttpClient {
 public:
  using Headers = std::vector<std::pair<std::string, std::string>>;

  /// It trusts the system's authorities, or those that the file has when it connects.
  HttpClient(const Address& url, const std::optional<std::string>& authorities_file);
  HttpClient(const HttpClient&) = delete;
  HttpClient& operator=(const HttpClient&) = delete;
  ~HttpClient();

  /// Waits for the answer. Gives nothing if `gives_up`, which it asks often, says so first.
  std::optional<HttpAnswer> post(Headers headers, std::string_view body,
                                 const std::function<bool()>& gives_up);
  /// The same. The answer's text is its whole body, unpacked, and one past that size is no answer.
  std::optional<HttpAnswer> get(const Headers& headers, std::size_t most_bytes,
                                const std::function<bool()>& gives_up);

 private:
  struct Handles;

  std::unique_ptr<Handles> handles_;
};

}  // namespace whilst::net
