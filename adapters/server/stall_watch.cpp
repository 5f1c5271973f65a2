#include "adapters/server/stall_watch.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "adapters/sql/script.hpp"
#include "engine/plan/planner.hpp"
#include "engine/text/times.hpp"
#include "engine/text/wording.hpp"

namespace whilst::serve {
namespace {

constexpr Duration kPatience = std::chrono::seconds(3);
/// An input with an event now and then stalls its output in every gap.
constexpr Duration kLogPeriod = std::chrono::minutes(5);
/// A longer pause was an outage, and says nothing of how often records come.
constexpr Duration kLongestUsualPause = std::chrono::minutes(2);
constexpr Duration kPauseRememberedFor = std::chrono::minutes(10);
constexpr std::string_view kBlocked =
    "the query is held up, by standard output or a pipe that is not being read, a slow disk, or "
    "user code";

bool will_move_by_itself(const InputSpec& spec, const InputStats& input, Duration waited) {
  if (!spec.is_live || spec.advance() == Advance::clock || input.is_idle) return true;
  // After a restart it waits for both.
  return spec.options.idle && waited < *spec.options.idle + Duration(spec.delay()) + kPatience;
}

std::string remedy(const InputSpec& spec) {
  if (spec.is_table()) return "it is a table, so the query needs its end";
  if (spec.advance() == Advance::manual) {
    return R"(have its sender send {"$cti":TIME}, or let its events move it with `delay`)";
  }
  if (spec.options.time == TimeKind::ticks)
    return R"(have its sender send {"$cti":TIME} when it has no events)";
  if (spec.progress() == Progress::per_producer && !spec.options.idle) {
    return fmt::format(
        "each connection has its own, and one that is quiet holds it back; `idle = 30s` (--with "
        "{}.idle=30s) would pass over one that is quiet for so long",
        printable(spec.name));
  }
  if (spec.options.idle)
    return sql::is_topic(sql::Name{spec.options.source, {}})
               ? "its topic cannot be read, or has no message with a later time"
               : "it gets events, but none with a later time; `advance = 'clock'` would not need "
                 "one";
  return fmt::format(
      "`idle = 30s` (--with {}.idle=30s) would let the clock move it when it is quiet for so long",
      printable(spec.name));
}

}  // namespace

void StallWatch::Pace::see(Time cti, Duration now) {
  if (cti == standstill.cti) return;
  const Duration latest = now - standstill.since;
  const bool is_usual = standstill.cti != kAlways && latest <= kLongestUsualPause;
  if (is_usual && (latest >= pause || now - paused_until > kPauseRememberedFor)) {
    pause = latest;
    paused_until = now;
  }
  standstill = {cti, now};
}

bool StallWatch::Pace::has_stopped(Duration now) const {
  return now - standstill.since >= kPatience + 2 * pause;
}

void StallWatch::see(const Stats& stats, Duration now) {
  stalled_.clear();
  for (const InputStats& input : stats.inputs)
    inputs_.try_emplace(input.name, Pace{{input.cti, now}}).first->second.see(input.cti, now);
  for (const OutputStats& output : stats.outputs) {
    Standstill& standstill = outputs_.try_emplace(output.name, output.cti, now).first->second;
    if (output.cti != standstill.cti || output.state_bytes == 0) standstill = {output.cti, now};
    const Duration waited = std::chrono::floor<std::chrono::seconds>(now - standstill.since);
    const std::string why = waited < kPatience ? "" : why_stalled(output, stats, now);
    if (why.empty()) continue;
    stalled_[output.name] = "it is waiting " + why;
    const auto [logged, is_first] = logged_.try_emplace(output.name, now);
    if (!is_first && now - logged->second < kLogPeriod) continue;
    logged->second = now;
    log_.say(fmt::format("output {} has been waiting {} {}", quote(output.name),
                         format_duration(waited.count()), why));
  }
}

void StallWatch::see_query_busy(const Stats& stats, Duration waited) {
  const bool was_blocked = std::exchange(is_blocked_, waited >= kPatience);
  if (!is_blocked_) return;
  for (const OutputStats& output : stats.outputs) stalled_[output.name] = kBlocked;
  if (was_blocked) return;
  log_.say_sparingly(
      "blocked",
      fmt::format("{}; senders wait, and so would a stop, short of a second signal", kBlocked));
}

std::string StallWatch::why_stalled(const OutputStats& output, const Stats& stats,
                                    Duration now) const {
  const PlannedQuery& query = plan_.internals();
  std::vector<std::string> reasons;
  for (const InputStats& input : stats.inputs) {
    const InputSpec& spec = *query.specs[query.input_index(input.name)];
    const bool is_awaited = std::ranges::count(output.waiting_for, input.name) > 0;
    const Pace& pace = inputs_.at(input.name);
    if (!is_awaited || !pace.has_stopped(now)) continue;
    if (will_move_by_itself(spec, input, now - pace.standstill.since)) continue;
    const std::string place =
        input.cti == kAlways ? "which has no CTI yet"
                             : "whose CTI stands at " + describe_time(input.cti, query.time_kind);
    reasons.push_back(fmt::format("for input {}, {}: {}", quote(input.name), place, remedy(spec)));
  }
  return fmt::to_string(fmt::join(reasons, "; and "));
}

}  // namespace whilst::serve
