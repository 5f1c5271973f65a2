#include "live.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace whilst::bench {

std::vector<LiveQuery> live_queries() {
  return {{*std::ranges::find(workloads(), "outer", &Workload::name),
           "SELECT l.key, l.value AS lv, r.value AS rv FROM l LEFT JOIN r ON l.key = r.key"},
          {pass_through(), "SELECT key, value FROM l UNION ALL SELECT key, value FROM r"}};
}

LiveInputs make_inputs(const Workload& workload, std::size_t events_in_each) {
  LiveInputs inputs{
      workload.left.generate(events_in_each), workload.right->generate(events_in_each), {}};
  for (const Events* side : {&inputs.left, &inputs.right}) {
    for (std::size_t i = 0; i < side->size(); ++i) {
      inputs.merged.push_back({side->starts[i],
                               side->ends[i],
                               {side->keys[i], side->values[i]},
                               side == &inputs.right});
    }
  }
  const auto middle = inputs.merged.begin() + static_cast<std::ptrdiff_t>(inputs.left.size());
  std::ranges::inplace_merge(inputs.merged, middle, {}, &Sent::start);
  return inputs;
}

std::vector<std::size_t> releasing_events(const Workload& workload, std::span<const Sent> events) {
  std::vector<std::size_t> releasing;
  std::size_t next = 0;
  const auto note = [&](const EventBatch& results) {
    releasing.insert(releasing.end(), results.size(), next);
  };
  Runtime runtime(make_query(workload, {note}), {.live = true});
  std::array producers = {runtime.producer<Item>("l"), runtime.producer<Item>("r")};
  for (; next < events.size(); ++next) {
    send(events[next], producers);
    runtime.drain();
  }
  return releasing;
}

Latencies::Latencies(std::vector<std::size_t> releasing) : releasing_(std::move(releasing)) {
  microseconds_.resize(releasing_.size());
  began_ = Steady::now() + std::chrono::milliseconds(50);
}

void Latencies::add(std::size_t results) {
  const Steady::time_point now = Steady::now();
  for (; results > 0 && !has_all(); --results, ++count_) {
    microseconds_[count_] =
        std::chrono::duration<float, std::micro>(now - due(releasing_[count_])).count();
  }
}

Latency Latencies::summary() {
  if (!has_all() || count_ == 0)
    throw RunError(fmt::format("{} results came, of {}", count_, releasing_.size()));
  std::ranges::sort(microseconds_);
  if (microseconds_.front() < 0) throw RunError("a result came before the event that releases it");
  return {microseconds_[count_ / 2], microseconds_[count_ * 99 / 100], microseconds_.back()};
}

Latency median_latency(std::size_t runs, const std::function<Latency()>& run) {
  std::vector<Latency> all(runs);
  std::ranges::generate(all, run);
  std::ranges::sort(all, {}, &Latency::p99);
  return all[runs / 2];
}

void print_line(std::string_view name, std::string_view speed, Latency latency) {
  fmt::print("{:<14}{}{:>10.0f}{:>10.0f}{:>10.0f}\n", name, speed, latency.median, latency.p99,
             latency.greatest);
}

void measure(std::size_t runs, const std::function<Latency(const LiveQuery&)>& latency,
             const std::function<std::string(const LiveQuery&)>& speed) {
  std::vector<std::pair<LiveQuery, Latency>> medians;
  for (const LiveQuery& query : live_queries())
    medians.emplace_back(query, median_latency(runs, [&] { return latency(query); }));
  for (const auto& [query, of] : medians) print_line(query.workload.name, speed(query), of);
}

SeparateCores::SeparateCores() {
  ::sched_getaffinity(0, sizeof all_, &all_);
  CPU_SET(static_cast<std::size_t>(::sched_getcpu()), &own_);
  cpu_set_t others{};
  CPU_XOR(&others, &all_, &own_);
  ::sched_setaffinity(0, sizeof others, &others);
}

SeparateCores::~SeparateCores() { ::sched_setaffinity(0, sizeof all_, &all_); }

void SeparateCores::take_own_core() const { ::sched_setaffinity(0, sizeof own_, &own_); }

}  // namespace whilst::bench
