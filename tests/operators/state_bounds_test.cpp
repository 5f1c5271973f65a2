// What every operator with state must do: hold only what is live, forward CTIs with no data, and
// keep each step small.

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <whilst/whilst.hpp>

namespace whilst {
namespace {

struct NamedSql {
  const char* name;
  const char* sql;
};

void PrintTo(const NamedSql& query, std::ostream* out) { *out << query.name; }

constexpr std::array kQueries = std::to_array<NamedSql>({
    {"inner_join", "SELECT l.k FROM l JOIN r USING (k)"},
    {"anti_join", "SELECT k FROM l ANTI JOIN r USING (k)"},
    {"anti_join_by_pairs", "SELECT k FROM l ANTI JOIN r ON l.k = r.k AND l.v < r.v"},
    {"left_join", "SELECT k, r.v FROM l LEFT JOIN r USING (k)"},
    {"end_time", "SELECT k, end_time() AS e FROM l"},
});

Query query_of(std::string_view sql, Subscriber subscriber) {
  Query query =
      compile(fmt::format("CREATE INPUT l (k STRING, v INT) WITH (delay = 5);"
                          "CREATE INPUT r (k STRING, v INT) WITH (delay = 5); {}",
                          sql));
  query.subscribe("result", std::move(subscriber));
  return query;
}

/// Every key is used for a few ticks, and never again. A third of the events come as edges.
void send_stretch(Runtime& runtime, Time from, Time to) {
  const auto values = [](Time start) {
    return Record{fmt::format("key {}", start / 4), start % 7};
  };
  for (const char* input : {"l", "r"}) {
    auto producer = runtime.producer(input);
    for (Time now = from; now < to; ++now) {
      if (now % 3 == 0) {
        producer.start_edge(now, values(now));
        if (now >= 9) producer.end_edge(now - 9, now, values(now - 9));
      } else if (input[0] == 'l' || now % 5 == 0) {
        producer.interval(now, now + 6, values(now));
      }
    }
  }
  runtime.drain();
}

class StatefulQuery : public testing::TestWithParam<NamedSql> {};

TEST_P(StatefulQuery, StateStaysLevelWhileKeysKeepChanging) {
  std::size_t results = 0;
  Runtime runtime(query_of(GetParam().sql, {[&](const EventBatch& e) { results += e.size(); }}),
                  {.batch_size = 16});
  std::array<std::size_t, 2> peaks{};
  for (Time now = 0; now < 30'000; now += 50) {
    send_stretch(runtime, now, now + 50);
    peaks.at(now < 3000 ? 0 : 1) = runtime.stats().peak_state_bytes;
  }
  EXPECT_GT(results, 100);
  EXPECT_GT(peaks[0], 0);
  EXPECT_LT(peaks[1], peaks[0] * 3 / 2);
}

TEST_P(StatefulQuery, ForwardsCtisWithNoData) {
  Time cti = kAlways;
  Runtime runtime(query_of(GetParam().sql, {.on_cti = [&](Time time) { cti = time; }}));
  for (const Time time : {-1000, 0, 1000}) {
    runtime.producer("l").cti(time);
    runtime.producer("r").cti(time + 1);
    runtime.drain();
    EXPECT_EQ(cti, time);
  }
}

INSTANTIATE_TEST_SUITE_P(Each, StatefulQuery, testing::ValuesIn(kQueries),
                         [](const auto& each) { return each.param.name; });

TEST(Join, ReleasesItsStateWhenTheCtiPassesQuietKeys) {
  Runtime runtime(query_of("SELECT k, r.v FROM l LEFT JOIN r USING (k)", {}), {.batch_size = 16});
  const auto advance = [&](Time cti) {
    for (const char* input : {"l", "r"}) runtime.producer(input).cti(cti);
    runtime.drain();
    return runtime.stats().state_bytes;
  };
  for (int i = 0; i < 5000; ++i) runtime.producer("l").interval(i, 10'000, {std::to_string(i), i});
  const std::size_t while_live = advance(6000);
  EXPECT_LT(advance(10'001), while_live / 50);
}

TEST(Join, AHotKeyYieldsBetweenBatches) {
  constexpr std::size_t kSide = 300;
  std::size_t results = 0;
  Runtime runtime(query_of("SELECT l.v FROM l JOIN r USING (k)",
                           {[&](const EventBatch& events) { results += events.size(); }}),
                  {.batch_size = 100});
  for (const char* input : {"l", "r"}) {
    auto producer = runtime.producer(input);
    for (std::size_t i = 0; i < kSide; ++i) producer.interval(0, 10, {"hot", i});
    producer.close();
  }
  for (std::size_t before = 0; runtime.step(); before = results) {
    ASSERT_LE(results - before, 100 + kSide);
  }
  EXPECT_EQ(results, kSide * kSide);
}

}  // namespace
}  // namespace whilst
