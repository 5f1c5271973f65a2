#pragma once

#include <sched.h>

#include <array>
#include <chrono>
#include <vector>
#include <whilst/runtime.hpp>

#include "timing.hpp"

// What the measurements of live paths share. Each runs the workload `outer`, and beside it a query
// that only passes both inputs on.

namespace whilst::bench {

/// Latency is measured with one event in each so long.
inline constexpr Duration kPacedGap = std::chrono::microseconds(10);

struct LiveOptions {
  /// In each input.
  std::size_t events;
  std::size_t runs;
  /// Of each measurement of latency, and of the soak.
  std::chrono::duration<double> time;
  std::size_t connections;
  std::size_t kills;

  std::size_t paced_events_in_each() const {
    return static_cast<std::size_t>(time / kPacedGap / 2);
  }
};

struct LiveQuery {
  const Workload& workload;
  /// The same query, over inputs `l` and `r` with columns `key` and `value`.
  std::string_view sql;
};
std::vector<LiveQuery> live_queries();

/// An event of either input.
struct Sent {
  Time start;
  Time end;
  Item item;
  bool is_right;
};

inline void send(const Sent& event, std::array<Producer<Item>, 2>& producers) {
  producers[event.is_right ? 1 : 0].interval(event.start, event.end, event.item);
}

/// The workload's inputs, and the two merged by start.
struct LiveInputs {
  Events left;
  Events right;
  std::vector<Sent> merged;
};
LiveInputs make_inputs(const Workload& workload, std::size_t events_in_each);

/// For each result in turn, which event releases it. The query is stepped an event at a time to
/// find out, so results that wait for the end of the inputs are not there.
std::vector<std::size_t> releasing_events(const Workload& workload, std::span<const Sent> events);

/// In microseconds.
struct Latency {
  float median;
  float p99;
  float greatest;
};

/// Of the times from when each releasing event was due to be sent, to its result. A sender that
/// falls behind therefore counts against the figures.
class Latencies {
 public:
  /// The first event is due in a moment.
  explicit Latencies(std::vector<std::size_t> releasing);

  Steady::time_point due(std::size_t event) const {
    return began_ + static_cast<Time>(event) * kPacedGap;
  }
  /// So many more results have just come.
  void add(std::size_t results);
  bool has_all() const { return count_ == releasing_.size(); }
  Latency summary();

 private:
  std::vector<std::size_t> releasing_;
  Steady::time_point began_;
  std::vector<float> microseconds_;
  std::size_t count_ = 0;
};

/// A sender that never sleeps must not share a core with what it measures, which would wait for its
/// time slices. Threads and processes that this thread starts before `take_own_core` get the other
/// cores. With only one, they share it.
class SeparateCores {
 public:
  SeparateCores();
  SeparateCores(const SeparateCores&) = delete;
  SeparateCores& operator=(const SeparateCores&) = delete;
  ~SeparateCores();

  void take_own_core() const;

 private:
  cpu_set_t all_{};
  cpu_set_t own_{};
};

/// That of the run with the median p99.
Latency median_latency(std::size_t runs, const std::function<Latency()>& run);
void print_line(std::string_view name, std::string_view speed, Latency latency);

/// Prints each query's speed and latency. Latencies are taken
/// first: after the large inputs of a speed are freed, a virtual machine may pause for
/// milliseconds.
void measure(std::size_t runs, const std::function<Latency(const LiveQuery&)>& latency,
             const std::function<std::string(const LiveQuery&)>& speed);

void measure_embedded(const LiveOptions& options);
void measure_tcp(const LiveOptions& options);
void measure_checkpoint(const LiveOptions& options);
/// Over TCP, with a state folder and a recording.
void measure_keeping(const LiveOptions& options);
void measure_recovery(const LiveOptions& options);
void measure_reload(const LiveOptions& options);
void crash(const LiveOptions& options);
void soak(const LiveOptions& options);

}  // namespace whilst::bench
