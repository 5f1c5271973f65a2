#pragma once

#include <condition_variable>
#include <thread>

#include "adapters/connectors/webhook/outbox.hpp"
#include "adapters/connectors/webhook/post_order.hpp"
#include "adapters/live/outlet.hpp"
#include "adapters/net/http_client.hpp"
#include "adapters/options/settings.hpp"
#include "adapters/server/status.hpp"

namespace whilst::serve {

/// Posts each record of an output, on a thread of its own, and tries again until it is taken.
class Webhook : public Outlet {
 public:
  struct Options {
    std::string output;
    net::Address address;
    Outbox& outbox;
    /// As in "Authorization=PAGER_AUTH, X-Team=TEAM", where the values name environment variables.
    std::optional<Setting> headers;
    std::optional<std::string> authorities_file;
  };

  /// Throws if a variable or the file is not there.
  Webhook(const Context& context, std::unique_ptr<Encoder> encoder, Options options);

  void start(std::function<void(std::exception_ptr)> on_error);
  /// Abandons the request that is under way, and makes no more.
  void stop() { thread_ = {}; }

  /// Has it look at its outbox and the clock.
  void wake();
  /// Tries at once, unless the receiver has asked it to wait.
  void hurry();
  WebhookStatus status() const;
  bool has_unsent() const { return status().queued > 0; }

 private:
  void hand_over(Chunk text) override;
  void complain(std::string_view topic, std::string_view problem) const;

  // For its own thread.
  void run(const std::stop_token& stop);
  bool post_next(const std::stop_token& stop);
  void on_accepted(Outbox::Number number, Duration now);
  void on_refused(Outbox::Number number, net::HttpAnswer answer, Duration now);
  void on_failed(Duration now);

  Options options_;
  net::HttpClient::Headers headers_;
  net::HttpClient client_;

  mutable std::mutex mutex_;  // For these five.
  std::condition_variable_any woken_;
  bool is_woken_ = false;
  bool is_hurried_ = false;
  WebhookStatus counts_;

  PostOrder order_;
  /// Since the last post that was taken or refused.
  int failures_ = 0;
  Duration backoff_{};
  /// No post begins before either.
  Duration backoff_until_{};
  Duration retry_after_{};
  std::jthread thread_;
};

}  // namespace whilst::serve
