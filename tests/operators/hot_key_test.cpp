// Joins whose keys have many live events use the order of a compared value. They must give what a
// check of every pair gives.

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <whilst/whilst.hpp>

#include "tests/support/random.hpp"

namespace whilst {
namespace {

struct HotKeyRun {
  /// The start, end, and the numbers of the two events.
  std::vector<std::array<std::int64_t, 4>> results;
  std::size_t bad_records = 0;
};

constexpr Time kLastHotStart = 600;

Record hot_record(test::Random& random, std::int64_t number) {
  const auto or_null = [&](const Value& value) { return random.one_in(15) ? Value() : value; };
  // Values drift, so that the least and the greatest keep changing.
  const std::int64_t v = std::abs(number % 400 - 200) - 100 + random.below(40);
  return {number, or_null(random.one_in(10) ? 1 : 0), or_null(random.one_in(150) ? INT64_MAX : v),
          or_null(static_cast<double>(v) / 4),
          or_null(fmt::format("{}{}", random.among({"", "é", "a long prefix "}), v / 30))};
}

/// Halfway through, the run moves to a runtime with other threads.
HotKeyRun run_on_hot_key(std::string_view join, const std::string& condition, Time longest_right) {
  const bool has_right = join == "INNER" || join == "LEFT";
  Query query = compile(fmt::format(
      "CREATE INPUT l (n INT, k INT, v INT, x DOUBLE, s STRING) WITH (delay = 0, on_error = "
      "'skip');"
      "CREATE INPUT r (n INT, k INT, v INT, x DOUBLE, s STRING) WITH (delay = 0, on_error = "
      "'skip');"
      "SELECT l.n, {} AS m FROM l {} JOIN r {} l.k = r.k AND {}",
      has_right ? "coalesce(r.n, -1)" : "0", join, join == "CROSS" ? "WHERE" : "ON", condition));
  HotKeyRun run;
  query.subscribe(
      "result", {[&](const EventBatch& events) {
        for (std::size_t i = 0; i < events.size(); ++i) {
          run.results.push_back({events.starts[i], events.ends[i], events.columns[0].integer(i),
                                 events.columns[1].integer(i)});
        }
      }});
  RuntimeOptions options{.batch_size = 64,
                         .threads = longest_right % 2 == 0 ? 2U : 1U,
                         .on_reject = [&](const Reject& /*reject*/) { ++run.bad_records; }};
  auto runtime = std::make_unique<Runtime>(query, options);
  test::Random random(7);
  std::multimap<Time, std::tuple<const char*, Time, Record>> open;
  for (Time now = 0; now < kLastHotStart || !open.empty(); ++now) {
    for (; !open.empty() && open.begin()->first == now; open.erase(open.begin())) {
      const auto& [input, start, record] = open.begin()->second;
      runtime->producer(input).end_edge(start, now, record);
    }
    for (const auto& [input, longest] :
         {std::pair("l", Time{250}), std::pair("r", longest_right)}) {
      if (now >= kLastHotStart) break;
      const Record record = hot_record(random, now);
      const Time end = now + 1 + random.below(longest);
      if (random.one_in(4)) {
        runtime->producer(input).start_edge(now, record);
        open.emplace(end, std::tuple(input, now, record));
      } else {
        runtime->producer(input).interval(now, end, record);
      }
    }
    if (now % 20 == 0) runtime->drain();
    if (now != kLastHotStart / 2) continue;
    options.restore = runtime->checkpoint();
    options.threads = 3 - options.threads;
    runtime = std::make_unique<Runtime>(query, options);
  }
  runtime->end_inputs();
  runtime->drain();
  std::ranges::sort(run.results);
  return run;
}

class HotKey : public testing::TestWithParam<const char*> {};

TEST_P(HotKey, GivesWhatEveryPairGives) {
  // The planner does not look inside a call.
  const std::string hidden = fmt::format("coalesce({}, false)", GetParam());
  for (const char* join : {"INNER", "CROSS", "LEFT", "ANTI", "SEMI"}) {
    for (const Time longest_right : {3, 150}) {
      SCOPED_TRACE(fmt::format("{} JOIN, with right events of up to {}", join, longest_right));
      const HotKeyRun expected = run_on_hot_key(join, hidden, longest_right);
      const HotKeyRun found = run_on_hot_key(join, GetParam(), longest_right);
      EXPECT_FALSE(expected.results.empty());
      EXPECT_TRUE(found.results == expected.results);
      EXPECT_EQ(found.bad_records, expected.bad_records);
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Conditions, HotKey,
                         testing::Values("l.v < r.v", "r.x >= l.x", "l.s > r.s", "l.s <> r.s",
                                         "l.x >= r.v AND l.n > 99 AND r.n < 500",
                                         "l.v <= r.v AND l.s >= r.s", "l.v + 1 > r.v",
                                         "l.x BETWEEN r.x - 1 AND r.x + 0.5",
                                         "l.x::DECIMAL(9, 2) > r.x::DECIMAL(9, 1)",
                                         "l.v BETWEEN r.v - 2 AND r.v"));

}  // namespace
}  // namespace whilst
