// A runtime on its own loop, fed by this thread.

#include "live.hpp"

namespace whilst::bench {
namespace {

using Producers = std::array<Producer<Item>, 2>;

void run_on_own_loop(const Workload& workload, Subscriber subscriber,
                     const std::function<void(Producers&)>& feed) {
  Runtime runtime(own_loop, make_query(workload, std::move(subscriber)));
  Producers producers = {runtime.producer<Item>("l"), runtime.producer<Item>("r")};
  feed(producers);
  runtime.end_inputs();
  runtime.wait();
}

void send_singly(const LiveInputs& inputs, Producers& producers) {
  for (const Sent& event : inputs.merged) send(event, producers);
}

void send_columns(const LiveInputs& inputs, Producers& producers) {
  constexpr std::size_t kEventsAtOnce = 2048;
  const std::array batches = {as_batch(inputs.left), as_batch(inputs.right)};
  for (std::size_t first = 0; first < inputs.left.size(); first += kEventsAtOnce) {
    for (std::size_t side = 0; side < 2; ++side) {
      producers[side].push(
          batches[side].slice(first, std::min(kEventsAtOnce, inputs.left.size() - first)));
    }
  }
}

double speed(const Workload& workload, const LiveInputs& inputs, std::size_t runs,
             void (*feed)(const LiveInputs&, Producers&)) {
  const auto run = [&] {
    Tally tally;
    run_on_own_loop(workload, {[&](const EventBatch& results) { workload.fold(results, tally); }},
                    [&](Producers& producers) { feed(inputs, producers); });
    return tally;
  };
  const Run median = median_of(runs, [&] { return timed(run); });
  check_equal(workload, median.tally, workload.baseline(inputs.left, inputs.right));
  return per_second(inputs.merged.size(), median);
}

Latency latency(const Workload& workload, std::size_t events_in_each) {
  const std::vector<Sent> events = make_inputs(workload, events_in_each).merged;
  Latencies latencies(releasing_events(workload, events));
  const SeparateCores cores;
  run_on_own_loop(workload, {[&](const EventBatch& results) { latencies.add(results.size()); }},
                  [&](Producers& producers) {
                    cores.take_own_core();
                    for (std::size_t i = 0; i < events.size(); ++i) {
                      while (Steady::now() < latencies.due(i)) {
                      }
                      send(events[i], producers);
                    }
                  });
  return latencies.summary();
}

}  // namespace

void measure_embedded(const LiveOptions& options) {
  fmt::print("{:<14}{:>12}{:>13}{:>10}{:>10}{:>10}\n", "embedded", "singly M/s", "columns M/s",
             "p50 us", "p99 us", "max us");
  measure(
      options.runs,
      [&](const LiveQuery& query) {
        return latency(query.workload, options.paced_events_in_each());
      },
      [&](const LiveQuery& query) {
        const LiveInputs inputs = make_inputs(query.workload, options.events);
        return fmt::format("{:>12.1f}{:>13.1f}",
                           speed(query.workload, inputs, options.runs, send_singly) / 1e6,
                           speed(query.workload, inputs, options.runs, send_columns) / 1e6);
      });
}

}  // namespace whilst::bench
