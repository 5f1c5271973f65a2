// Partitions, and the threads that decode and encode, against one thread.

#include <fmt/core.h>

#include <whilst/whilst.hpp>

#include "adapters/batch/batch_job.hpp"
#include "tests/live/served.hpp"
#include "tests/support/errors.hpp"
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
        "SELECT k, sum(v) FROM latest(l, k) GROUP BY k, SESSION(9)"));

class Text : public Served {
 protected:
  /// The results, and then the bad records' messages.
  std::string run(const std::string& input, std::size_t batch_size, std::size_t threads,
                  const std::string& output) {
    const std::string script = fmt::format(
        "{}; CREATE OUTPUT o TO '{}' WITH (sorted = true) AS SELECT * FROM e", input, output);
    std::string said;
    const auto say = [&](const std::string& line) { said += line + '\n'; };
    BatchJob({"query", script, path("")}, {}, {.observer = {say}, .threads = threads})
        .run({.batch_size = batch_size,
              .rejects = {},
              .on_reject = [&](const Reject& reject) { said += reject.message() + '\n'; },
              .on_temporary = {},
              .record = {},
              .speed = {}});
    return read(output) + said;
  }

  /// Plain lines, of which now and then one has an odd value or is odd itself.
  static std::string lines(Random& random, bool is_json) {
    const std::vector<std::string> odd_values = {"",
                                                 "-5",
                                                 "007",
                                                 "1.5",
                                                 "1e3",
                                                 "null",
                                                 "true",
                                                 "x",
                                                 " 4",
                                                 "\"\"",
                                                 "\"7\"",
                                                 "\"a,b\"",
                                                 R"("a\"")",
                                                 "\"\xC3\xA9\"",
                                                 "\"\xFF\"",
                                                 "\"",
                                                 "[1]",
                                                 "{}",
                                                 "123456789012",
                                                 "9223372036854775807",
                                                 "9223372036854775808",
                                                 "1\r",
                                                 "1,2"};
    const std::string end = random.one_in(3) ? "\r\n" : "\n";
    const std::string space = random.one_in(3) ? " " : "";
    std::string text = is_json ? "" : "start,end,n,s" + end;
    for (int i = 0; i < 3000; ++i) {
      std::array values = {std::to_string(i), std::to_string(i + random.below(9)),
                           std::to_string(random.below(1000)),
                           fmt::format(fmt::runtime(is_json ? R"("t{}")" : "t{}"), i % 7)};
      if (i > 0 && random.one_in(150))
        values.at(random.index(4)) = odd_values[random.index(odd_values.size())];
      std::string line =
          is_json ? fmt::format(R"({{"start":{4}{0},{4}"end":{4}{1},{4}"n":{4}{2},{4}"s":{4}{3}}})",
                                values[0], values[1], values[2], values[3], space)
                  : fmt::format("{},{},{},{}", values[0], values[1], values[2], values[3]);
      if (i > 0 && random.one_in(300))
        line[random.index(line.size())] = random.among({' ', 'N', '"', '}', ',', '\n'});
      text += line + end;
    }
    return text;
  }
};

TEST_F(Text, BlocksAndThreadsGiveWhatOneRecordAtATimeDoes) {
  for (std::uint64_t seed = 0; seed < 24 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed);
    const std::string file = seed % 2 == 0 ? "e.csv" : "e.jsonl";
    write(file, lines(random, seed % 2 == 1));
    const std::string input =
        fmt::format("CREATE INPUT e {} FROM '{}' WITH (on_error = skip)",
                    random.among({"", "(n INT, s STRING)", "(n DOUBLE, absent INT)"}), file);
    const std::string output = random.among({"o.csv", "o.jsonl"});
    // A batch of 8 is too small for a block.
    const std::string one_by_one = run(input, 8, 1, output);
    EXPECT_GT(count_in(one_by_one, "\n"), 500);
    EXPECT_EQ(run(input, 40, 3, output), one_by_one);
  }
}

TEST_F(Text, TheTypesAreInferredFromTheLastRecordOfALongFile) {
  std::string text = "time,a,b,c\n";
  for (int i = 0; i < 5000; ++i) text += fmt::format("{},1,2,3\n", i);
  write("e.csv", text + "5000,1.5,02,3\n" + text.substr(text.find("4000,")));
  EXPECT_THAT(run("CREATE INPUT e FROM 'e.csv'", 2048, 2, "o.jsonl"),
              testing::StartsWith(R"({"start":0,"end":1,"a":1.0,"b":"2","c":3})"));
}

TEST_F(Text, ABlockPassesOverBlankRowsAndReadsTheLastOfTwoSpellings) {
  const std::string rows = repeated("1,1,2\n", 500);
  write("e.csv", "time,Ab,AB\n" + rows + " , , \n" + rows);
  EXPECT_EQ(count_in(run("CREATE INPUT e FROM 'e.csv'", 64, 2, "o.jsonl"), R"("Ab":1,)"), 1000);
  EXPECT_EQ(count_in(run("CREATE INPUT e (ab INT) FROM 'e.csv'", 64, 2, "o.jsonl"), R"("ab":2})"),
            1000);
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

TEST_F(Text, AFailureToWriteOnAnotherThreadFailsTheRun) {
  write("e.csv", "time,v\n" + repeated("1,2\n", 100'000));
  EXPECT_THAT([&] { run("CREATE INPUT e FROM 'e.csv'", 2048, 2, "/dev/full"); },
              throws<RunError>("No space left"));
}

}  // namespace
}  // namespace whilst::test
