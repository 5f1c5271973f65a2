#include "adapters/server/health.hpp"

#include <fmt/core.h>

#include <utility>

#include "engine/text/times.hpp"
#include "engine/text/wording.hpp"

namespace whilst::serve {
namespace {

/// Long enough for any usual scrape to see it.
constexpr Duration kLossShownFor = std::chrono::minutes(5);
constexpr Duration kLongestUsualWait = std::chrono::seconds(30);

}  // namespace

std::vector<Problem> Health::see(const Status& status) {
  now_ = status.uptime;
  for (const OutputStats& output : status.stats.outputs) {
    if (!output.suspended.empty())
      problems_.push_back({output.name, "suspended", output.suspended});
  }
  for (const std::string& input : status.unread_inputs) {
    problems_.push_back({"", "file_not_read",
                         fmt::format("input {} has changed since an earlier run read it to its end",
                                     quote(input))});
  }
  for (const auto& [output, why] : status.stalled) problems_.push_back({output, "stalled", why});
  for (const auto& [output, webhook] : status.webhooks) see_webhook(output, webhook);
  for (const auto& [output, listener] : status.output_listeners) {
    see_losses({output, "subscriber_cut", "a subscriber fell behind, and was cut off"},
               listener.cut[static_cast<std::size_t>(Cut::slow)]);
  }
  see_losses({"", "rows_skipped", "an expression failed on rows, which were skipped"},
             status.stats.bad_rows);
  return std::exchange(problems_, {});
}

/// The first count may be an earlier run's.
void Health::see_losses(Problem problem, std::uint64_t count) {
  Losses& known = losses_.try_emplace({problem.output, problem.kind}, Losses{count}).first->second;
  if (count != known.count) known = {count, now_};
  if (known.latest && now_ - *known.latest < kLossShownFor) problems_.push_back(std::move(problem));
}

void Health::see_webhook(const std::string& output, const WebhookStatus& webhook) {
  see_losses(
      {output, "webhook_dropped",
       fmt::format("{} for its webhook had to be given up", count_of(webhook.dropped, "record"))},
      webhook.dropped);
  const std::uint64_t settled = webhook.delivered + webhook.dropped;
  Debt& debt = debts_[output];
  if (settled >= debt.records) debt = {settled + webhook.queued, now_};
  const bool is_slow = now_ - debt.since >= kLongestUsualWait;
  if (webhook.queued == 0 || (webhook.problem.empty() && !is_slow)) return;
  const std::string cause =
      webhook.problem.empty()
          ? "it is over " + format_duration(kLongestUsualWait.count()) + " behind"
          : webhook.problem;
  problems_.push_back(
      {output, "webhook_held",
       fmt::format("{} queued for its webhook: {}", count_of(webhook.queued, "record"), cause)});
}

}  // namespace whilst::serve
