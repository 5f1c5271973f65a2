// The workload `outer_wide`, moved halfway through to a new runtime.

#include "live.hpp"

namespace whilst::bench {
namespace {

double milliseconds_of(const std::function<void()>& action) {
  const Steady::time_point began = Steady::now();
  action();
  return std::chrono::duration<double, std::milli>(Steady::now() - began).count();
}

void send_all(std::span<const Sent> events, Runtime& runtime) {
  std::array producers = {runtime.producer<Item>("l"), runtime.producer<Item>("r")};
  for (const Sent& event : events) send(event, producers);
  runtime.drain();
}

struct Costs {
  double pause;
  double encoding;
  double restoring;
  std::size_t bytes;
};

Costs run_across_checkpoint(const Workload& workload, std::span<const Sent> events, Tally& tally) {
  const Plan plan =
      make_query(workload, {[&](const EventBatch& results) { workload.fold(results, tally); }});
  std::optional<Runtime> runtime(plan);
  send_all(events.first(events.size() / 2), *runtime);

  std::optional<Checkpoint> checkpoint;
  std::string bytes;
  Costs costs{milliseconds_of([&] { checkpoint = runtime->checkpoint(); }),
              milliseconds_of([&] { bytes = checkpoint->to_bytes(); }), 0, bytes.size()};
  runtime.reset();
  costs.restoring = milliseconds_of(
      [&] { runtime.emplace(plan, RuntimeOptions{.restore = Checkpoint::from_bytes(bytes)}); });

  send_all(events.subspan(events.size() / 2), *runtime);
  runtime->end_inputs();
  runtime->drain();
  return costs;
}

}  // namespace

void measure_checkpoint(const LiveOptions& options) {
  const Workload& workload = *std::ranges::find(workloads(), "outer_wide", &Workload::name);
  const LiveInputs inputs = make_inputs(workload, options.events);
  const Tally expected = workload.baseline(inputs.left, inputs.right);
  std::vector<Costs> runs;
  while (runs.size() < options.runs) {
    Tally tally;
    runs.push_back(run_across_checkpoint(workload, inputs.merged, tally));
    check_equal(workload, tally, expected);
  }
  std::ranges::sort(runs, {}, &Costs::pause);
  const Costs median = runs[runs.size() / 2];

  const Time cut = inputs.merged[inputs.merged.size() / 2].start;
  const auto live = std::ranges::count_if(
      inputs.merged, [&](const Sent& event) { return event.start < cut && event.end > cut; });
  fmt::print("{:<14}{:>12}{:>10}{:>13}{:>12}{:>8}\n", "checkpoint", "live events", "pause ms",
             "encoding ms", "restore ms", "MiB");
  fmt::print("{:<14}{:>12}{:>10.0f}{:>13.0f}{:>12.0f}{:>8}\n", workload.name, live, median.pause,
             median.encoding, median.restoring, median.bytes >> 20U);
}

}  // namespace whilst::bench
