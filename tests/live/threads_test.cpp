// Partitions against one thread.

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <set>
#include <whilst/whilst.hpp>

#include "tests/support/random.hpp"

namespace whilst::test {
namespace {

/// Inputs of some thousand events, with more than a slot's worth live for some keys.
class Partitions : public testing::TestWithParam<const char*> {
 protected:
  /// It moves to the next number of threads, through a checkpoint, after each stretch.
  static std::multiset<std::string> results(std::initializer_list<std::size_t> threads) {
    std::multiset<std::string> lines;
    Query query = compile(std::string("CREATE INPUT l (k STRING, v INT) WITH (delay = 0);"
                                      "CREATE INPUT r (k STRING, v INT) WITH (delay = 0);") +
                          GetParam());
    query.subscribe("result", Subscriber{[&](const EventBatch& events) {
                      for (std::size_t row = 0; row < events.size(); ++row) {
                        std::string line =
                            fmt::format("{} {}", events.starts[row], events.ends[row]);
                        for (const Column& column : events.columns)
                          line += ' ' + column.value(row).to_sql();
                        lines.insert(line);
                      }
                    }});
    Random random(3);
    std::optional<Checkpoint> saved;
    Time now = 0;
    for (const std::size_t count : threads) {
      Runtime runtime(query, {.batch_size = 64, .threads = count, .restore = saved});
      for (const Time until = now + 500; now < until; ++now) {
        for (const char* input : {"l", "r"}) {
          const std::string key =
              std::to_string(random.below(random.among<std::int64_t>({3, 200})));
          runtime.producer(input).interval(now, now + 1 + random.below(80),
                                           {key, random.below(50)});
        }
      }
      saved = Checkpoint::from_bytes(runtime.checkpoint().to_bytes());
    }
    Runtime last(query, {.restore = saved});
    last.end_inputs();
    last.drain();
    return lines;
  }
};

TEST_P(Partitions, GiveWhatOneThreadDoesAndTakeOverFromAnyOtherNumber) {
  const std::multiset<std::string> alone = results({1, 1, 1, 1});
  EXPECT_GT(alone.size(), 200);
  EXPECT_EQ(results({2, 3, 1, 7}), alone);
}

INSTANTIATE_TEST_SUITE_P(
    Each, Partitions,
    testing::Values(
        "SELECT k, l.v, r.v AS w FROM l LEFT JOIN r USING (k)",
        "SELECT k, max(r.v) FROM l JOIN r USING (k) GROUP BY k",
        "SELECT v, count(*) FROM (SELECT * FROM l ANTI JOIN r USING (k)) GROUP BY v, TUMBLE(70)",
        "SELECT k, l.v * r.v AS w FROM l LEFT JOIN r USING (k) WHERE coalesce(r.v, 0) % 2 = 0",
        "SELECT k, sum(v) + 1 FROM l GROUP BY k, TUMBLE(20) HAVING max(v) > 10",
        "SELECT regexp_extract(k, '(.)$', 1) AS d, v FROM l WHERE regexp_matches(k, '^[12]')",
        "SELECT k, sum(v) FROM latest(l, k) GROUP BY k, SESSION(9)"));

TEST(Threads, ARowThatFailsOnAnyOfThemIsReportedOnceAndByItsLine) {
  const auto rejects_on = [](std::size_t threads) {
    Query query = compile(R"(CREATE INPUT e (s STRING) WITH (delay = 0, on_error = 'skip');
      SELECT n, 9223372036854775807 + (2 - count(*))
      FROM (SELECT regexp_extract(s, '=(.*)', 1)::INT AS n FROM e)
      GROUP BY n, TUMBLE(1000))");
    std::multiset<std::int64_t> lines;
    Runtime runtime(query, {.batch_size = 256,
                            .threads = threads,
                            .on_reject = [&](const Reject& reject) { lines.insert(reject.line); }});
    ColumnBuilder texts(Type::string);
    std::vector<std::int64_t> numbers;
    for (int line = 1; line <= 250; ++line) {
      texts.add_string(line % 100 == 20 ? "n=x"
                                        : fmt::format("n={}", line > 248 ? line : line % 5));
      numbers.push_back(line);
    }
    runtime.producer("e").push({.starts = numbers, .columns = {texts.share()}, .lines = numbers});
    runtime.end_inputs();
    runtime.drain();
    return lines;
  };
  // The two groups of one row have no line.
  const std::multiset<std::int64_t> expected = {0, 0, 20, 120, 220};
  EXPECT_EQ(rejects_on(1), expected);
  EXPECT_EQ(rejects_on(3), expected);
}

TEST(Threads, ASyncComesAfterTheResults) {
  Query query = compile(
      "CREATE INPUT e (k INT) WITH (delay = 0); SELECT k, count(*) FROM e GROUP BY k, TUMBLE(10)");
  std::size_t results = 0;
  std::size_t at_sync = 0;
  query.subscribe("result",
                  Subscriber{[&](const EventBatch& events) { results += events.size(); }});
  Runtime runtime(query, {.threads = 2});
  auto producer = runtime.producer("e");
  for (int key = 0; key < 5; ++key) producer.point(key, {key});
  producer.cti(20);
  producer.sync([&] { at_sync = results; });
  runtime.drain();
  EXPECT_EQ(at_sync, 5);
}

}  // namespace
}  // namespace whilst::test
