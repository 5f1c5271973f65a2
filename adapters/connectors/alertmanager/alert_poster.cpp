#include "adapters/connectors/alertmanager/alert_poster.hpp"

#include <fmt/core.h>

#include "adapters/live/limits.hpp"
#include "engine/text/wording.hpp"

namespace whilst::serve {

AlertPoster::AlertPoster(sql::Declaration& declared, net::Address address, Duration resend)
    : output_(declared.name.text), peer_(declared, std::move(address)), resend_(resend) {}

void AlertPoster::start(const Context& context) {
  context_ = &context;
  thread_.start(context.fail);
}

void AlertPoster::stop() {
  is_stopping_ = true;
  thread_.stop();
}

void AlertPoster::add(const AlertTable::Alerts& changes) {
  const std::scoped_lock lock(mutex_);
  for (const auto& [labels, alert] : changes) {
    alerts_[labels] = alert;
    unsent_.insert(labels);
  }
}

AlertTable::Alerts AlertPoster::alerts() const {
  const std::scoped_lock lock(mutex_);
  return alerts_;
}

void AlertPoster::wake(bool hurry) {
  if (hurry) {
    const std::scoped_lock lock(mutex_);
    backoff_until_ = {};
  }
  if (!is_woken_.exchange(true)) thread_.post([this] { post_all(); });
}

bool AlertPoster::has_unsent() const {
  const std::scoped_lock lock(mutex_);
  return !unsent_.empty() || !under_way_.empty();
}

void AlertPoster::report(Report& report) const {
  const std::scoped_lock lock(mutex_);
  report.count("/alertmanager/delivered", delivered_,
               {"alertmanager_delivered_total", "Alerts delivered, with those sent again."});
  report.count("/alertmanager/failures", failures_,
               {"alertmanager_failures_total", "Requests that failed."});
  if (!problem_.empty() && !alerts_.empty())
    report.troubles.push_back(
        {"webhook_held", fmt::format("Alertmanager {}: {}", peer_.address.text(), problem_)});
}

void AlertPoster::post_all() {
  is_woken_ = false;
  for (std::string batch; !is_stopping_ && !(batch = take_batch()).empty();) {
    const Duration deadline = context_->clock.uptime() + kWebhookTime;
    const auto answer = peer_.client.post(
        peer_.headers, batch, [&] { return is_stopping_ || context_->clock.uptime() >= deadline; });
    if (answer || !is_stopping_) settle(answer);
  }
}

/// Empty if there is nothing to post just now.
std::string AlertPoster::take_batch() {
  constexpr std::size_t kMostBytes = std::size_t{256} * 1024;
  // So that it outlasts three tries that fail, as one of Prometheus's does.
  constexpr Time kPeriodsToTimeout = 4;
  const std::scoped_lock lock(mutex_);
  const Duration uptime = context_->clock.uptime();
  const Time now = to_time(context_->clock.now());
  if (uptime >= resend_due_) {
    resend_due_ = uptime + resend_;
    unsent_.clear();
    std::erase_if(alerts_, [&](const auto& each) { return each.second.is_forgotten(now); });
    for (const auto& [labels, alert] : alerts_) unsent_.insert(labels);
  }
  std::string batch;
  while (uptime >= backoff_until_ && !unsent_.empty() && batch.size() < kMostBytes) {
    const std::string& labels = *under_way_.insert(unsent_.extract(unsent_.begin())).position;
    batch += batch.empty() ? '[' : ',';
    batch += json_of(labels, alerts_.at(labels), now + kPeriodsToTimeout * resend_.count());
  }
  return batch.empty() ? batch : batch + ']';
}

void AlertPoster::settle(const std::optional<net::HttpAnswer>& answer) {
  const std::scoped_lock lock(mutex_);
  const auto say = [&](std::string_view topic, std::string_view text) {
    context_->log.say_sparingly(
        fmt::format("output {} {}", output_, topic),
        fmt::format("output {}: Alertmanager {}: {}", quote(output_), peer_.address.text(), text));
  };
  std::set<std::string> posted = std::exchange(under_way_, {});
  if (answer && answer->status / 100 == 2) {
    delivered_ += posted.size();
    backoff_ = {};
    if (!std::exchange(problem_, {}).empty()) say("mended", "it takes alerts again");
    return;
  }
  ++failures_;
  problem_ = problem_in(answer, kWebhookTime);
  say("failed", problem_ + "; trying again");
  // With 400 it has taken those that are valid, so the others wait for their turn to be sent again.
  if (answer && answer->status == 400) return;
  unsent_.merge(posted);
  backoff_ = std::min(next_backoff(backoff_), resend_);
  backoff_until_ = context_->clock.uptime() + backoff_;
}

}  // namespace whilst::serve
