#pragma once

#include "adapters/net/http_client.hpp"
#include "adapters/options/settings.hpp"
#include "adapters/serve/backlog.hpp"
#include "adapters/serve/outlet.hpp"
#include "adapters/serve/status.hpp"

namespace whilst::serve {

/// Posts each record of an output, in order, and tries again until it is taken.
class Webhook : public Outlet {
 public:
  struct Options {
    std::string output;
    net::Address address;
    Backlog& backlog;
    /// As in "Authorization=PAGER_AUTH, X-Team=TEAM", where the values name environment variables.
    std::optional<Setting> headers;
    std::optional<std::string> authorities_file;
  };

  /// Throws if a variable or the file is not there.
  Webhook(const Context& context, std::unique_ptr<Encoder> encoder, Options options);

  /// Looks at the time for an answer, or for the next try.
  void tick();
  /// Tries at once, whenever the next try was due.
  void hurry();
  WebhookStatus status() const;
  bool has_unsent() const { return status().queued > 0; }

 private:
  void hand_over(Chunk text) override;
  void trim();
  void post_next();
  void on_answer(int status, const std::string& problem);
  void complain(std::string_view topic, std::string_view problem) const;

  Options options_;
  /// All of a request but for its length, key and body.
  std::string head_;
  net::HttpClient client_;

  Backlog::Post posting_;
  /// When the answer is overdue, or else when the next try may begin.
  Duration due_{};
  Duration backoff_{};
  WebhookStatus counts_;
};

}  // namespace whilst::serve
