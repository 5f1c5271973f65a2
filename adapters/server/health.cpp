#include "adapters/server/health.hpp"

#include <fmt/core.h>

#include <utility>

#include "engine/text/times.hpp"
#include "engine/text/wording.hpp"

namespace whilst::serve {
namespace {

/// Long enough for any usual scrape to see it.
constexpr Duration kLossShownFor = std::chrono::minutes(5);
/// A few stray records are no sign that a rule is deaf.
constexpr std::uint64_t kLeastRejectsInARow = 5;

}  // namespace

std::vector<Problem> Health::see(const Status& status) {
  now_ = status.uptime;
  for (const OutputStats& output : status.stats.outputs) {
    if (!output.suspended.empty())
      problems_.push_back({output.name, "suspended", output.suspended});
  }
  for (const auto& [output, why] : status.stalled) problems_.push_back({output, "stalled", why});
  for (const auto& [output, report] : status.outputs) {
    for (const Report::Trouble& trouble : report.troubles) see(output, "", trouble);
  }
  for (const auto& [input, report] : status.inputs) {
    for (const Report::Trouble& trouble : report.troubles) see("", input, trouble);
  }
  for (const InputStats& input : status.stats.inputs) see_rejects(input);
  for (const Report::Trouble& trouble : status.own.troubles) see("", "", trouble);
  see("", "",
      {"rows_skipped", "an expression failed on rows, which were skipped", status.stats.bad_rows});
  return std::exchange(problems_, {});
}

/// The first count of losses may be an earlier run's.
void Health::see(const std::string& output, const std::string& input,
                 const Report::Trouble& trouble) {
  if (trouble.losses) {
    Losses& known =
        losses_.try_emplace({output + '/' + input, trouble.kind}, Losses{*trouble.losses})
            .first->second;
    if (*trouble.losses != known.count) known = {*trouble.losses, now_};
    if (!known.latest || now_ - *known.latest >= kLossShownFor) return;
  }
  problems_.push_back(
      {output, trouble.kind,
       input.empty() ? trouble.reason : fmt::format("input {}: {}", quote(input), trouble.reason)});
}

void Health::see_rejects(const InputStats& input) {
  const std::uint64_t rejects = input.late + input.bad;
  Streak& streak = streaks_.try_emplace(input.name, Streak{input.events, rejects}).first->second;
  if (input.events != streak.events) streak = {input.events, rejects};
  const std::size_t known = problems_.size();
  see("", input.name, {"all_rejected", "every record that it gets is late or bad", rejects});
  if (rejects - streak.rejects_before < kLeastRejectsInARow) problems_.resize(known);
}

}  // namespace whilst::serve
