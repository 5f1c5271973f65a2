// What every operator with state must do: hold only what is live, forward CTIs with no data,
// survive a checkpoint, and keep each step small.

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <whilst/whilst.hpp>

namespace whilst {
namespace {

struct NamedSql {
  const char* name;
  const char* sql;
  /// How far its CTI is behind its input's, at a multiple of 100.
  Time lag = 0;
  /// Whether its meaning obliges it to remember every key. It is then tested with few.
  bool remembers_keys = false;
};

void PrintTo(const NamedSql& query, std::ostream* out) { *out << query.name; }

constexpr const char* kAggregates =
    "count(*), count(DISTINCT k), sum(v), avg(v * 0.5), min(k), stddev(v), quantile(v, 0.5), "
    "arg_max(k, v), top_k(v, 2), mode(k), sum(DISTINCT v), bit_xor(v), covar_pop(v, v), "
    "approx_quantile(v, 0.5), approx_count_distinct(k), histogram_quantile(0.5, v, 1)";

/// `{}` stands for the aggregates.
constexpr std::array kQueries = std::to_array<NamedSql>({
    {"inner_join", "SELECT l.k FROM l JOIN r USING (k)"},
    {"anti_join", "SELECT k FROM l ANTI JOIN r USING (k)"},
    {"anti_join_by_order", "SELECT k FROM l ANTI JOIN r ON l.k = r.k AND l.v < r.v"},
    {"anti_join_by_pairs", "SELECT k FROM l ANTI JOIN r ON l.k = r.k AND l.v + 1 < r.v"},
    {"left_join", "SELECT k, r.v FROM l LEFT JOIN r USING (k)"},
    {"full_join", "SELECT k, l.v, r.v AS w FROM l FULL JOIN r USING (k)"},
    {"semi_join", "SELECT k FROM l SEMI JOIN r USING (k)"},
    {"clip_join", "SELECT k FROM l CLIP JOIN r USING (k)"},
    {"until_join", "SELECT k FROM l UNTIL JOIN r USING (k) WITHIN 20"},
    {"until_join_with_partner", "SELECT k, r.v FROM l UNTIL JOIN r USING (k) WITHIN 20"},
    {"end_time", "SELECT k, end_time() AS e FROM l"},
    {"sustained", "SELECT k FROM sustained(l, 4)"},
    {"sustained_by_key", "SELECT k, v FROM sustained(l, 4, k)"},
    {"filled_snapshot", "SELECT k, {} FROM l GROUP BY k, SNAPSHOT(fill => 30)"},
    {"filled_tumble", "SELECT k, {} FROM l GROUP BY k, TUMBLE(20, fill => 50)"},
    {"filled_hop", "SELECT k, {} FROM l GROUP BY k, HOP(20, 5, fill => 50)", 15},
    {"empty_windows", "SELECT {} FROM l WHERE v = 3 GROUP BY TUMBLE(2) HAVING count(*) < 2"},
    {"at_end", "SELECT k FROM at_end(l)"},
    {"chop", "SELECT k FROM chop(l, 4)"},
    {"observed", "SELECT k FROM l CROSS JOIN observed()"},
    {"distinct", "SELECT DISTINCT k FROM l"},
    {"episodes", "SELECT * FROM episodes(l, k)"},
    {"stitch", "SELECT * FROM stitch(l)"},
    {"snapshot", "SELECT k, {} FROM l GROUP BY k"},
    {"snapshot_with_no_key", "SELECT {} FROM l"},
    {"tumble", "SELECT k, {} FROM l GROUP BY k, TUMBLE(20)"},
    {"hop", "SELECT k, {} FROM l GROUP BY k, HOP(20, 5)", 15},
    {"session", "SELECT k, {} FROM l GROUP BY k, SESSION(3)"},
    {"last_n_with_no_key", "SELECT {} FROM l GROUP BY LAST_N(30)"},
    {"latest_with_no_key", "SELECT k FROM latest(l)"},
    {"lag_of_twins", "SELECT lag(v) OVER () AS w FROM (SELECT v FROM l UNION ALL SELECT v FROM l)"},
    {"pairs", "SELECT left_v FROM pairs(l, k)"},
    {"reducer", "REDUCE l ON k PRODUCE (n INT) USING sizes"},
    {"hopping_reducer", "REDUCE l ON k, HOP(20, 5) PRODUCE (n INT) USING sizes", 15},
    {"full_combiner", "COMBINE l WITH r ON l.k = r.k PRODUCE (n INT) USING full_sizes"},
    {"left_combiner", "COMBINE l WITH r ON l.k = r.k PRODUCE (n INT) USING left_sizes"},
    {"last_n_within", "SELECT k, {} FROM l GROUP BY k, LAST_N(3, within => 20)"},
    {"latest_within", "SELECT v FROM latest(l, k, within => 20)"},
    {"lag_within", "SELECT lag(v, 2, within => 20) OVER (PARTITION BY k) AS w FROM l"},
    {"frame_of_rows", "SELECT sum(v) OVER (ORDER BY start ROWS 30 PRECEDING) FROM l"},
    {"frame_of_time",
     "SELECT max(v) OVER (PARTITION BY k ORDER BY start RANGE 9 PRECEDING) FROM l"},
    {"frame_ahead",
     "SELECT min(v) OVER (PARTITION BY k ORDER BY start RANGE BETWEEN 2 PRECEDING AND 9 FOLLOWING) "
     "FROM l"},
    {"running_total",
     "SELECT sum(v) OVER w, row_number() OVER w FROM l WINDOW w AS (ORDER BY start)"},
    {"lead_within", "SELECT lead(v, within => 20) OVER (PARTITION BY k ORDER BY start) FROM l"},
    {"rank", "SELECT k, rank() OVER (PARTITION BY k ORDER BY v), avg(v) OVER () FROM l"},
    {"top_of_endless_events",
     "SELECT k FROM forever(l) QUALIFY row_number() OVER (PARTITION BY k ORDER BY v) <= 2", 0,
     true},
    {"top", "SELECT k FROM l QUALIFY row_number() OVER (PARTITION BY k ORDER BY v) <= 2"},
    {"scalar_subquery", "SELECT (SELECT count(*) FROM r WHERE r.k = l.k AND r.v < l.v) FROM l"},
    {"in_subquery", "SELECT v IN (SELECT v FROM r WHERE r.k = l.k) FROM l"},
    {"except_all", "SELECT k FROM l EXCEPT ALL SELECT k FROM r"},
    {"asof_join_within", "SELECT r.v FROM l ASOF LEFT JOIN r USING (k) WITHIN 20"},
    {"range_join",
     "SELECT r.v FROM l JOIN r ON l.k = r.k AND r.start BETWEEN l.start - 9 AND l.start + 9"},
    {"range_anti_join",
     "SELECT v FROM l ANTI JOIN r ON l.k = r.k AND r.start BETWEEN l.start AND l.start + 2", 1},
    {"pattern",
     "SELECT * FROM l MATCH_RECOGNIZE (PARTITION BY k MEASURES match_number() AS m, sum(v) AS s "
     "PATTERN (a+ NOT b) WITHIN 20 DEFINE a AS v >= prev(v), b AS v > a.v + 5)"},
    {"pattern_with_no_key",
     "SELECT * FROM l MATCH_RECOGNIZE (MEASURES b.v AS v PATTERN (a+ b) WITHIN 20 DEFINE b AS v = "
     "3)"},
    {"rate", "SELECT k, rate(v, within => 20), ewma(v, 3), deriv(v) FROM l GROUP BY k, TUMBLE(10)"},
    {"session_with_max", "SELECT k, ewma(v, 2) FROM l GROUP BY k, SESSION(3, max => 2)"},
    {"anomalies", "SELECT anomaly_score FROM anomalies(l, true, v, 40, 0.9)"},
    {"asof_join", "SELECT r.v FROM l ASOF JOIN r USING (k)", 0, true},
    {"last_n", "SELECT k, {} FROM l GROUP BY k, LAST_N(3)", 0, true},
    {"latest", "SELECT v FROM latest(l, k)", 0, true},
    {"lag", "SELECT lag(v, 2) OVER (PARTITION BY k) AS w FROM l", 0, true},
    {"overall", "SELECT k, count(*), sum(v * 0.5), max(v) FROM l GROUP BY k, OVERALL()", 0, true},
    {"limit", "SELECT k FROM l ORDER BY v DESC LIMIT 200"},
});

Extensions size_counters() {
  const auto count = [](std::span<const RowGroup> sides, RowEmitter& results) {
    results.set(0, sides.back().size());
    results.emit();
  };
  Extensions code;
  code.add(
      Reducer("sizes", [=](RowGroup rows, RowEmitter& results) { count({&rows, 1}, results); }));
  code.add(Combiner("full_sizes", CombinerMode::full, count));
  code.add(Combiner("left_sizes", CombinerMode::left, count));
  return code;
}

Query query_of(std::string_view sql, Subscriber subscriber) {
  Query query = compile(fmt::format("CREATE INPUT l (k STRING, v INT) WITH (delay = 5);"
                                    "CREATE INPUT r (k STRING, v INT) WITH (delay = 5); {}",
                                    fmt::format(fmt::runtime(sql), kAggregates)),
                        {.extensions = size_counters()});
  query.subscribe("result", std::move(subscriber));
  return query;
}

/// Every key is used for a few ticks, and not again until all have been.
Record values_at(Time start, std::int64_t keys) {
  return {fmt::format("key {}", start / 4 % keys), start % 7};
}

/// A third of the events come as edges.
void send_stretch(Runtime& runtime, Time from, Time to, std::int64_t keys) {
  const auto values = [=](Time start) { return values_at(start, keys); };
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

/// After the stretch up to `time`, which is a multiple of 3.
void end_all(Runtime& runtime, Time time, std::int64_t keys) {
  for (const char* input : {"l", "r"}) {
    for (const Time start : {time - 9, time - 6, time - 3})
      runtime.producer(input).end_edge(start, time + 10, values_at(start, keys));
    runtime.producer(input).end_input();
  }
}

class StatefulQuery : public testing::TestWithParam<NamedSql> {};

TEST_P(StatefulQuery, StateStaysLevelWhileKeysKeepChanging) {
  std::size_t results = 0;
  Runtime runtime(query_of(GetParam().sql, {[&](const EventBatch& e) { results += e.size(); }}),
                  {.batch_size = 16});
  const std::int64_t keys = GetParam().remembers_keys ? 150 : INT64_MAX;
  std::array<std::size_t, 2> peaks{};
  for (Time now = 0; now < 30'000; now += 50) {
    send_stretch(runtime, now, now + 50, keys);
    peaks.at(now < 3000 ? 0 : 1) = runtime.stats().peak_state_bytes;
  }
  end_all(runtime, 30'000, keys);
  runtime.drain();
  EXPECT_GT(results, 100);
  EXPECT_GT(peaks[0], 0);
  EXPECT_LT(peaks[1], peaks[0] * 3 / 2);
}

/// The results as text, sorted. Every so many ticks, the run goes on from a checkpoint.
std::vector<std::string> results_with_restarts(std::string_view sql, Time every) {
  constexpr Time kLength = 300;
  std::vector<std::string> results;
  const auto note = [&](const EventBatch& events) {
    for (std::size_t row = 0; row < events.size(); ++row) {
      std::string text = fmt::format("{} {}", events.starts[row], events.ends[row]);
      for (const Column& column : events.columns) text += ' ' + column.value(row).to_sql();
      results.push_back(text);
    }
  };
  RuntimeOptions options{.batch_size = 16};
  for (Time now = 0; now < kLength; now += every) {
    Runtime runtime(query_of(sql, {note}), options);
    send_stretch(runtime, now, now + every, 5);
    if (now + every == kLength) end_all(runtime, kLength, 5);
    runtime.drain();
    options.restore = Checkpoint::from_bytes(runtime.checkpoint().to_bytes());
    options.threads = 3 - options.threads;
  }
  std::ranges::sort(results);
  return results;
}

TEST_P(StatefulQuery, GivesTheSameAcrossCheckpointsAndThreads) {
  const std::vector<std::string> whole = results_with_restarts(GetParam().sql, 300);
  EXPECT_FALSE(whole.empty());
  EXPECT_EQ(results_with_restarts(GetParam().sql, 25), whole);
}

TEST_P(StatefulQuery, ForwardsCtisWithNoData) {
  Time cti = kAlways;
  Runtime runtime(query_of(GetParam().sql, {.on_cti = [&](Time time) { cti = time; }}));
  for (const Time time : {-1000, 0, 1000}) {
    runtime.producer("l").cti(time);
    runtime.producer("r").cti(time + 1);
    runtime.drain();
    EXPECT_EQ(cti, time - GetParam().lag);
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

TEST(Join, ItsOpenResultsAreNotHeldTwiceUnlessCtisAreWanted) {
  const auto held = [](Subscriber subscriber) {
    Runtime runtime(query_of("SELECT k, r.v FROM l LEFT JOIN r USING (k)", std::move(subscriber)));
    for (int i = 0; i < 1000; ++i) runtime.producer("l").interval(i, 5000, {std::to_string(i), i});
    for (const char* input : {"l", "r"}) runtime.producer(input).cti(2000);
    runtime.drain();
    return runtime.stats().state_bytes;
  };
  EXPECT_LT(held({}) + 1000 * sizeof(Time), held({.on_cti = [](Time) {}}));
}

TEST(Hop, HoldsEachRowOnceHoweverManyWindowsItIsIn) {
  const auto peak = [](const char* window) {
    Runtime runtime(query_of(fmt::format("SELECT k, sum(v) FROM l GROUP BY k, {}", window), {}),
                    {.batch_size = 16});
    for (Time now = 0; now < 3000; now += 50) send_stretch(runtime, now, now + 50, 5);
    return runtime.stats().peak_state_bytes;
  };
  EXPECT_LT(peak("HOP(1000, 1)"), peak("HOP(1000, 500)") * 3 / 2);
}

TEST(Join, OneSideDoesNotRunAheadWhileTheOtherIsSorted) {
  const auto peak = [](Time length) {
    Query query;
    const auto events = query.input<int>("events");
    query.output("result", events.chop(1).cross_join(events, [](auto l, auto /*r*/) { return l; }));
    Runtime runtime(query, {.batch_size = 16});
    runtime.producer<int>("events").interval(0, length, 1);
    runtime.producer<int>("events").end_input();
    runtime.drain();
    return runtime.stats().peak_state_bytes;
  };
  EXPECT_LT(peak(50'000), peak(5000) * 3 / 2);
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
    producer.end_input();
  }
  for (std::size_t before = 0; runtime.step(); before = results) {
    ASSERT_LE(results - before, 100 + kSide);
  }
  EXPECT_EQ(results, kSide * kSide);
}

}  // namespace
}  // namespace whilst
