// tests/model/ restarts random queries from checkpoints. These are the cases that it does not draw.

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <whilst/whilst.hpp>

#include "engine/plan/identity.hpp"
#include "engine/plan/planner.hpp"
#include "engine/runtime/saved_run.hpp"
#include "engine/state/saved_state.hpp"
#include "engine/store/frames.hpp"
#include "tests/support/errors.hpp"
#include "tests/support/random.hpp"

namespace whilst {
namespace {

using namespace std::chrono_literals;
using test::throws;
using testing::ElementsAre;
using Lines = std::vector<std::string>;

constexpr const char* kInput = "CREATE INPUT a (k INT, v INT) WITH (unit = ticks, delay = 3);";

Query noting(const std::string& sql, Lines& results, const Extensions& extensions = {}) {
  Query query = compile(sql, {.extensions = extensions});
  query.subscribe("result", [&](const Interval<Record>& event) {
    std::string& line = results.emplace_back(fmt::format("[{}, {})", event.start, event.end));
    for (const Value& value : event.row) line += ' ' + value.to_sql();
  });
  return query;
}

Checkpoint stored(Runtime& runtime) {
  return Checkpoint::from_bytes(runtime.checkpoint().to_bytes());
}

/// Sorted results for one seeded input, of one run or of a new run after every event.
Lines results_of(const std::string& sql, bool restarts, const Extensions& extensions = {}) {
  Lines results;
  const Query query = noting(kInput + sql, results, extensions);
  std::optional<Runtime> runtime(query);
  test::Random random(1);
  for (Time start = 0; start < 60; ++start) {
    const Time end = start + 1 + random.below(20);
    runtime->producer("a").interval(start, end, {random.below(3), random.below(9)});
    if (restarts) runtime.emplace(query, RuntimeOptions{.restore = stored(*runtime)});
  }
  runtime->end_inputs();
  runtime->drain();
  std::ranges::sort(results);
  return results;
}

void expect_restarts_change_nothing(const std::string& sql, const Extensions& extensions = {}) {
  const Lines unbroken = results_of(sql, false, extensions);
  EXPECT_GE(unbroken.size(), 3U) << sql;
  EXPECT_EQ(results_of(sql, true, extensions), unbroken) << sql;
}

constexpr std::array kWindows = {
    "", ", TUMBLE(16)", ", HOP(16, 4)", ", SESSION(3)", ", LAST_N(5)", ", OVERALL()"};

TEST(Checkpoints, HoldEveryAggregateInEveryWindow) {
  for (const std::string window : kWindows) {
    expect_restarts_change_nothing(
        "SELECT k, count(*), count(DISTINCT v), count(DISTINCT 'x' || v), sum(v), sum(v / 7), "
        "sum(CAST(v AS DECIMAL(9, 2))), avg(v), stddev(v / 3), min('x' || v), max(v), "
        "arg_min('x' || v, v % 3), top_k(v, 3), quantile(v, 0.3) FROM a GROUP BY k" +
        window);
  }
}

TEST(Checkpoints, HoldWhatIsToBeSorted) {
  expect_restarts_change_nothing("SELECT * FROM a ORDER BY v DESC, k LIMIT 7");
}

TEST(Checkpoints, AResultUnderWayHoldsBackTheCtisOfANewSubscriber) {
  for (const std::string under_way :
       {"SELECT a.k FROM a LEFT JOIN b USING (k)", "SELECT max(v) FROM a GROUP BY k"}) {
    for (const std::size_t threads : {1U, 2U}) {
      Query query = compile(fmt::format(
          "CREATE INPUT a (k INT, v INT) WITH (unit = ticks); CREATE INPUT b (k INT) WITH (unit = "
          "ticks); CREATE INPUT c (k INT) WITH (unit = ticks); {} UNION ALL SELECT k FROM c",
          under_way));
      Runtime first(query);
      first.producer("a").interval(50, 200, {1, 1});
      for (const char* input : {"a", "b"}) first.producer(input).cti(100);

      Lines seen;
      const auto note_events = [&](const EventBatch& events) {
        for (std::size_t i = 0; i < events.size(); ++i)
          seen.push_back(fmt::format("[{}, {})", events.starts[i], events.ends[i]));
      };
      const auto note_cti = [&](Time cti) { seen.push_back(fmt::format("CTI {}", cti)); };
      query.subscribe("result", Subscriber{note_events, note_cti});
      Runtime second(query, {.threads = threads, .restore = stored(first)});
      second.producer("c").cti(90);
      second.drain();
      for (const char* input : {"a", "b"}) second.producer(input).cti(300);
      second.drain();
      second.producer("c").cti(300);
      second.drain();
      EXPECT_THAT(seen, ElementsAre("CTI 50", "[50, 200)", "CTI 300")) << under_way;
    }
  }
}

struct Product {
  void add(std::int64_t value) { product = product * (value + 1) % 1009; }
  std::int64_t result() const { return product; }
  std::int64_t product = 1;
};

struct SavedProduct : Product {
  Record save() const { return {product}; }
  void restore(const Record& saved) { product = saved[0].integer(); }
};

/// Counts its calls.
std::shared_ptr<std::int64_t> counter(const whilst::Setup& setup) {
  const auto calls = std::make_shared<std::int64_t>(0);
  setup.keep_state({[=] { return Record{*calls, "text", Value()}; },
                    [=](const Record& saved) { *calls = saved[0].integer(); }});
  return calls;
}

Extensions user_code() {
  Extensions extensions;
  extensions.add(Aggregate::of<Product>("unsaved"));
  extensions.add(Aggregate::of<SavedProduct>("product"));
  extensions.add(Processor("number", [](const whilst::Setup& setup) {
    return [calls = counter(setup)](const RowView& /*row*/, RowWriter& result) {
      result.set("n", ++*calls);
      return true;
    };
  }));
  extensions.add(Reducer("number_groups", [](const whilst::Setup& setup) {
    return [calls = counter(setup)](RowGroup /*rows*/, RowEmitter& results) {
      results.set("n", ++*calls);
      results.emit();
    };
  }));
  return extensions;
}

TEST(Checkpoints, HoldWhatUserCodeSaves) {
  for (const std::string window : kWindows)
    expect_restarts_change_nothing("SELECT product(v) FROM a GROUP BY k" + window, user_code());
  expect_restarts_change_nothing("PROCESS a PRODUCE (n INT) USING number", user_code());
  expect_restarts_change_nothing(
      "REDUCE (SELECT 1 AS k FROM a) ON k, TUMBLE(8) PRODUCE (n INT) USING number_groups",
      user_code());
}

TEST(Checkpoints, AnAggregateThatCannotBeSavedIsNamedAndTheRunGoesOn) {
  Lines results;
  Runtime runtime(noting(kInput + std::string("SELECT unsaved(v) FROM a GROUP BY TUMBLE(100)"),
                         results, user_code()));
  for (const Time time : {1, 50}) runtime.producer("a").point(time, {0, 2});
  EXPECT_THAT([&] { runtime.checkpoint(); }, throws<QueryError>("`unsaved` cannot be in a"));
  runtime.end_inputs();
  runtime.drain();
  EXPECT_THAT(results, ElementsAre("[0, 100) 9"));
}

TEST(Checkpoints, OfAnotherQueryAreRefused) {
  const auto query = [](const std::string& sql) {
    return compile(kInput + sql, {.extensions = user_code()});
  };
  const auto expect_refusal = [&](const std::string& saved, const std::string& other) {
    const Checkpoint checkpoint = Runtime(query(saved)).checkpoint();
    EXPECT_THAT([&] { Runtime(query(other), {.restore = checkpoint}); },
                throws<QueryError>("a different query"))
        << other;
  };
  expect_refusal("SELECT * FROM a WHERE v > 1", "SELECT * FROM a WHERE v > 2");
  expect_refusal("SELECT * FROM lasting(a, 5)", "SELECT * FROM lasting(a, 6)");
  expect_refusal("SELECT sum(v) AS n FROM a", "SELECT max(v) AS n FROM a");
  expect_refusal("SELECT * FROM latest(a, k)", "SELECT * FROM latest(a, v)");
  expect_refusal("SELECT a.v FROM a JOIN a b USING (k)", "SELECT b.v FROM a JOIN a b USING (k)");
  expect_refusal("SELECT v FROM a JOIN (VALUES (1)) t(k) USING (k)",
                 "SELECT v FROM a JOIN (VALUES (2)) t(k) USING (k)");
  expect_refusal("SELECT a.v - b.v AS d FROM a JOIN a b USING (k)",
                 "SELECT b.v - a.v AS d FROM a JOIN a b USING (k)");
  expect_refusal("SELECT a.v AS g, sum(b.v) AS s FROM a JOIN a b USING (k) GROUP BY a.v",
                 "SELECT b.v AS g, sum(a.v) AS s FROM a JOIN a b USING (k) GROUP BY b.v");
  expect_refusal("PROCESS a PRODUCE (n INT) USING number(1)",
                 "PROCESS a PRODUCE (n INT) USING number(2)");
  const Query plain = query("SELECT * FROM a");
  EXPECT_THAT([&] { Runtime(own_loop, plain, {.restore = Runtime(plain).checkpoint()}); },
              throws<QueryError>("`live` must be false"));
}

TEST(Checkpoints, OutliveAnotherOrderOfStatementsAndOtherNamesOfViews) {
  const std::vector<std::string> outputs = {
      "CREATE OUTPUT sums AS SELECT k, sum({0}.v + 1) AS n FROM {0} GROUP BY k, TUMBLE(100);",
      "CREATE OUTPUT counts AS SELECT count(*) AS n FROM {0} GROUP BY TUMBLE(100);",
      "CREATE OUTPUT pairs AS SELECT b.v AS n FROM lasting({0}, 99) l LEFT JOIN b USING (k);"};
  const auto script = [&](const std::string& view, std::span<const std::size_t> order) {
    std::vector<std::string> inputs = {kInput,
                                       "CREATE INPUT b (k INT, v INT) WITH (on_error = 'skip');"};
    if (order[0] == 1) std::swap(inputs[0], inputs[1]);
    std::string sql =
        inputs[0] + inputs[1] + "CREATE VIEW " + view + " AS SELECT * FROM a WHERE v > 0;";
    for (const std::size_t i : order) sql += fmt::format(fmt::runtime(outputs[i]), view);
    return compile(sql);
  };
  std::array<std::size_t, 3> order = {0, 1, 2};
  Runtime first(script("positive", order));
  for (const Time time : {1, 50}) first.producer("a").point(time, {7, 2});
  const Checkpoint saved = Checkpoint::from_bytes(first.checkpoint().to_bytes());
  while (std::ranges::next_permutation(order).found) {
    Query query = script("kept", order);
    std::map<std::string, std::int64_t> totals;
    for (const std::string name : {"sums", "counts", "pairs"}) {
      query.subscribe(name, Subscriber{[&totals, name](const EventBatch& events) {
                        for (std::size_t row = 0; row < events.size(); ++row) {
                          const Value n = events.columns.back().value(row);
                          totals[name] += n.is_null() ? 0 : n.integer();
                        }
                      }});
    }
    Runtime second(query, {.restore = saved});
    second.producer("b").point(60, {7, 10});
    second.end_inputs();
    second.drain();
    EXPECT_EQ(totals, (decltype(totals){{"sums", 6}, {"counts", 2}, {"pairs", 20}}));
  }
}

TEST(Checkpoints, WithALaterVersionOfOneNodeAreRefused) {
  const Query query = compile(kInput + std::string("SELECT count(*) FROM a GROUP BY TUMBLE(10)"));
  Runtime first(query);
  first.producer("a").point(1, {7, 2});
  const auto later = std::make_shared<detail::SavedRun>(stored(first).internals());
  const auto node = std::ranges::find_if(
      later->plan, [](const detail::NodeKey& key) { return key.line.starts_with("aggregate"); });
  later->nodes.at(static_cast<std::size_t>(node - later->plan.begin())).put("version", 2);
  EXPECT_THAT([&] { Runtime(query, {.restore = Checkpoint(later)}); },
              throws<RunError>("state of `aggregate` has a later format"));
}

TEST(Identities, DoNotDependOnWhatOtherOutputsRead) {
  const auto of_aggregate = [](const std::string& others, bool optimize) {
    const Plan plan = compile(kInput +
                              std::string("CREATE VIEW w AS SELECT k, count(*) AS n, max(v) AS "
                                          "m FROM a GROUP BY k, TUMBLE(10);") +
                              others + "CREATE OUTPUT own AS SELECT n FROM w;")
                          .plan({.optimize = optimize});
    const auto& nodes = plan.internals().nodes;
    const auto kind_of = [](const PlannedNode& planned) { return planned.node->kind(); };
    return Identity(Identities().of(*std::ranges::find(nodes, "aggregate", kind_of)->node));
  };
  const Identity alone = of_aggregate("", true);
  const Identity shared = of_aggregate("CREATE OUTPUT other AS SELECT m FROM w;", true);
  EXPECT_EQ(alone, of_aggregate("", false));
  EXPECT_EQ(alone.events, shared.events);
  EXPECT_EQ(alone.columns.size() + 1, shared.columns.size());
  EXPECT_THAT(shared.columns, testing::IsSupersetOf(alone.columns));
}

TEST(SavedStates, OfPartitionsMergeByTheRuleOfEachValue) {
  std::vector<SavedState> parts(2);
  for (std::size_t i = 0; i < parts.size(); ++i) {
    parts[i].put_greatest("ids", i + 5);
    parts[i].put("agreed", -1);
  }
  SavedState whole;
  whole.add_all(parts);
  std::int64_t value = 0;
  whole.get("ids", value);
  EXPECT_EQ(value, 6);
  parts[1].put("agreed", 2);
  EXPECT_THROW(whole.add_all(parts), std::logic_error);
}

TEST(Checkpoints, ThatAreDamagedAnywhereOrNewerAreRefused) {
  Runtime runtime(compile(kInput + std::string("SELECT k, max('x' || v) FROM a GROUP BY k")));
  for (const Time time : {1, 9}) runtime.producer("a").interval(time, 20, {1, 2});
  const std::string bytes = runtime.checkpoint().to_bytes();
  for (std::size_t at = 0; at < bytes.size(); ++at) {
    std::string flipped = bytes;
    flipped[at] = static_cast<char>(flipped[at] ^ (1 << (at % 8)));
    EXPECT_THAT([&] { Checkpoint::from_bytes(flipped); },
                throws<RunError>(at < 8 ? "is no checkpoint" : "is damaged"));
    EXPECT_THAT([&] { Checkpoint::from_bytes(bytes.substr(0, at)); },
                throws<RunError>(at < 8 ? "is no checkpoint" : "is cut short"));
  }
  EXPECT_THAT([&] { Checkpoint::from_bytes(bytes + ' '); }, throws<RunError>("more follows"));
  EXPECT_THAT([&] { Checkpoint::from_bytes(heading_of({"", "WHILSTCP", 3})); },
              throws<RunError>("format version 3"));
}

TEST(Checkpoints, CountRecordsOverAllRunsAndKeepWhatIsLate) {
  const Query query = compile(
      "CREATE INPUT a (v INT) WITH (unit = ticks, delay = 0, late = drop, on_error = skip);"
      "SELECT * FROM a");
  Runtime first(query);
  for (const Time time : {10, 5}) first.producer<int>("a").point(time, 0);
  first.producer<int>("a").bad_record(1, "no good");
  Runtime second(query, {.restore = stored(first)});
  for (const Time time : {9, 10}) second.producer<int>("a").point(time, 0);
  EXPECT_EQ(stored(second).records("A"), 5U);
  const InputStats stats = second.stats().inputs[0];
  EXPECT_EQ(std::tuple(stats.events, stats.late, stats.bad), std::tuple(2U, 2U, 1U));
}

TEST(Checkpoints, AJoinWithObservedStaysOpenUnlessTheRunWasShutDown) {
  for (const bool shuts_down : {false, true}) {
    Lines results;
    const Query query = noting(
        "CREATE INPUT a (v INT) WITH (time = arrival());"
        "SELECT v FROM forever(a) CROSS JOIN observed()",
        results);
    const auto clock = std::make_shared<ManualClock>();
    std::optional<Checkpoint> checkpoint;
    for (int run = 0; run < 2; ++run) {
      Runtime runtime(query, {.live = true, .clock = clock, .restore = checkpoint});
      if (run == 0) runtime.producer<int>("a").point(0, 7);
      clock->advance(10ns);
      runtime.drain();
      if (shuts_down || run == 1) {
        runtime.shut_down();
        runtime.wait();
      }
      checkpoint = stored(runtime);
      clock->advance(90ns);
    }
    EXPECT_EQ(results, shuts_down ? Lines({"[0, 10) 7", "[100, 110) 7"}) : Lines{"[0, 110) 7"});
  }
}

TEST(Checkpoints, AreRestoredThoughTheClockHasNotMovedOn) {
  const Query query = compile(
      "CREATE INPUT a (v INT) WITH (time = arrival()); SELECT v FROM a CROSS JOIN observed()");
  RuntimeOptions options{.live = true, .clock = std::make_shared<ManualClock>()};
  for (std::uint64_t run = 1; run <= 3; ++run) {
    Runtime runtime(query, options);
    runtime.producer<int>("a").point(0, 7);
    options.restore = stored(runtime);
    EXPECT_EQ(runtime.stats().inputs[0].events, run);
  }
}

TEST(Checkpoints, AStoppedRunHasNone) {
  Runtime runtime(compile(kInput + std::string("SELECT * FROM a")));
  runtime.stop();
  EXPECT_THAT([&] { runtime.checkpoint(); }, throws<RunError>("was stopped"));
}

}  // namespace
}  // namespace whilst
