// The aggregates of a series on random samples, beside plain loops.

#include <gtest/gtest.h>

#include <map>
#include <random>
#include <whilst/whilst.hpp>

namespace whilst::test {
namespace {

constexpr Time kWindowOfSignals = 20;

struct SignalTotals {
  double rise = 0;
  double area = 0;
  double covered = 0;
};
using SignalsByWindow = std::map<std::pair<std::int64_t, Time>, SignalTotals>;

/// A value holds tick by tick, in the windows that have a sample.
void add_up_series(std::int64_t key, const std::map<Time, double>& samples, SignalsByWindow& all) {
  const auto window_of = [&](Time time) { return std::pair(key, time - time % kWindowOfSignals); };
  std::optional<double> last;
  for (const auto& [time, value] : samples) {
    all[window_of(time)].rise +=
        value >= last.value_or(value) ? value - last.value_or(value) : value;
    last = value;
  }
  for (Time time = samples.begin()->first; time < samples.rbegin()->first + kWindowOfSignals;
       ++time) {
    if (!all.contains(window_of(time))) continue;
    all[window_of(time)].area += std::prev(samples.upper_bound(time))->second;
    all[window_of(time)].covered += 1;
  }
}

TEST(Signals, AgreeWithLoopsInAnyOrderOfArrival) {
  for (unsigned seed = 0; seed < 30; ++seed) {
    std::mt19937 random(seed);
    const auto below = [&](unsigned limit) { return static_cast<std::int64_t>(random() % limit); };
    SignalsByWindow expected;
    std::vector<std::pair<Time, Record>> events;
    for (std::int64_t key = 0; key < 3; ++key) {
      std::map<Time, double> samples;
      for (int i = 0; i < 25; ++i) samples[below(300)] = static_cast<double>(below(50));
      add_up_series(key, samples, expected);
      for (const auto& [time, value] : samples) events.emplace_back(time, Record{key, value});
    }
    std::ranges::shuffle(events, random);

    Query query = compile(
        "CREATE INPUT s (k INT, v DOUBLE) WITH (unit = 'ticks', shape = 'point'); SELECT k, "
        "coalesce(increase(v), 0), "
        "coalesce(rate(v), 0), time_weighted_avg(v) FROM s GROUP BY k, TUMBLE(20)");
    query.subscribe("result", [&](const Interval<Record>& result) {
      const SignalTotals totals = expected.at({result.row[0].integer(), result.start});
      expected.erase({result.row[0].integer(), result.start});
      EXPECT_EQ(result.row[1].real(), totals.rise) << seed;
      EXPECT_DOUBLE_EQ(result.row[2].real(), totals.rise / kWindowOfSignals) << seed;
      EXPECT_DOUBLE_EQ(result.row[3].real(), totals.area / totals.covered) << seed;
    });
    Runtime runtime(query, {.batch_size = 1 + seed, .threads = 1 + seed % 2});
    auto producer = runtime.producer("s");
    for (const auto& [time, row] : events) producer.point(time, row);
    runtime.end_inputs();
    runtime.drain();
    EXPECT_TRUE(expected.empty()) << seed;
  }
}

}  // namespace
}  // namespace whilst::test
