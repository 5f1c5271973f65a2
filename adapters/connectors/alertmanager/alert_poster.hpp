#pragma once

#include <mutex>

#include "adapters/connectors/alertmanager/alert_table.hpp"
#include "adapters/job/report.hpp"
#include "adapters/live/context.hpp"
#include "adapters/live/http_peer.hpp"

namespace whilst::serve {

/// Keeps one Alertmanager up to date, on a thread of its own, so that it holds up no other.
class AlertPoster {
 public:
  AlertPoster(sql::Declaration& declared, net::Address address, Duration resend);
  AlertPoster(const AlertPoster&) = delete;
  AlertPoster& operator=(const AlertPoster&) = delete;
  ~AlertPoster() { stop(); }

  void start(const Context& context);
  /// Abandons the request that is under way.
  void stop();

  void add(const AlertTable::Alerts& changes);
  AlertTable::Alerts alerts() const;
  /// Has its thread look at the alerts and the clock. In a `hurry` it does not back off.
  void wake(bool hurry = false);
  bool has_unsent() const;
  void report(Report& report) const;

 private:
  void post_all();
  std::string take_batch();
  void settle(const std::optional<net::HttpAnswer>& answer);

  std::string output_;
  HttpPeer peer_;
  Duration resend_;
  const Context* context_ = nullptr;
  std::atomic<bool> is_woken_ = false;
  std::atomic<bool> is_stopping_ = false;

  mutable std::mutex mutex_;  // For the rest but the thread.
  AlertTable::Alerts alerts_;
  std::set<std::string> unsent_;
  std::set<std::string> under_way_;
  Duration resend_due_{};
  Duration backoff_{};
  Duration backoff_until_{};
  std::uint64_t delivered_ = 0;
  std::uint64_t failures_ = 0;
  /// Why the latest try failed, or nothing.
  std::string problem_;

  Executor thread_;
};

}  // namespace whilst::serve
