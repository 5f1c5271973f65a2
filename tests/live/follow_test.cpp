#include <fmt/format.h>
#include <gmock/gmock.h>

#include <fstream>

#include "tests/live/served.hpp"
#include "tests/support/errors.hpp"

namespace whilst::test {
namespace {

using testing::HasSubstr;

class Follow : public Served {
 protected:
  Follow() { options_.state = path("state"); }

  void follow(std::string_view place = "app.log", std::string_view options = "") {
    start(
        fmt::format("CREATE INPUT src (v INT) FROM '{}' WITH (follow = true, unit = 'ticks'{});"
                    "CREATE OUTPUT out TO 'out.jsonl' WITH (shape = 'point') AS SELECT v FROM src;",
                    place, options));
  }
  void append(std::string_view file, std::string_view text) const {
    std::ofstream(path(file), std::ios::app | std::ios::binary) << text;
  }
  static std::string record(int number) {
    return fmt::format("{{\"time\":{0},\"v\":{0}}}\n", number);
  }
  /// Adds the next records.
  void log_to(std::string_view file, int count) {
    for (int i = 0; i < count; ++i) append(file, record(written_++));
  }
  /// Once one more record has come through, by which time a repeat would have too.
  void expect_each_once(std::string_view file = "app.log") {
    for (int round = 0; round < 2; ++round) {
      await([&] { return std::cmp_greater_equal(count_in(read("out.jsonl"), "\n"), written_); });
      if (round == 0) log_to(file, 1);
    }
    std::string all;
    for (int i = 0; i < written_; ++i) all += record(i);
    ASSERT_EQ(shell("sort -t: -k2n out.jsonl"), all) << log();
  }

 private:
  int written_ = 0;
};

class Rotated : public Follow,
                public testing::WithParamInterface<std::pair<const char*, const char*>> {
 protected:
  void rotate() {
    write("rotate.conf",
          fmt::format("{} {{\n rotate 9\n{}\n}}\n", path("app.log"), GetParam().first));
    // File times go by a coarse clock.
    ASSERT_EQ(
        shell("chmod 644 rotate.conf; sleep 0.02; " WHILST_UNPACKED_DIR
              "/logrotate/usr/sbin/logrotate --force --state rotate.state rotate.conf; sleep 0.02"),
        "");
  }
};

TEST_P(Rotated, EachRecordIsTakenOnceWhetherTheServerIsUpOrDown) {
  log_to("app.log", 3);
  follow(GetParam().second);
  for (int round = 0; round < 2; ++round) {
    expect_each_once();
    log_to("app.log", 60);
    rotate();
    log_to("app.log", 5);
  }
  for (const int rotations : {0, 1, 3, 0}) {
    expect_each_once();
    rotations == 1 ? (void)stop() : crash();
    for (int i = 0; i < rotations; ++i) {
      log_to("app.log", 60);
      rotate();
    }
    log_to("app.log", 7);
    follow(GetParam().second);
  }
  expect_each_once();
}

INSTANTIATE_TEST_SUITE_P(ByLogrotate, Rotated,
                         testing::Values(std::pair("create", "app.log"),
                                         std::pair("create", "app.log*"),
                                         std::pair("copytruncate", "app.log"),
                                         std::pair("copytruncate", "app.log*"),
                                         std::pair("create\ncompress", "app.log"),
                                         std::pair("create\ncompress\ndelaycompress", "app.log*"),
                                         std::pair("copytruncate\ncompress", "app.log")),
                         [](const auto& way) { return std::to_string(way.index); });

TEST_F(Follow, ACopyIsNotReadWhileItsOriginalAwaitsTruncation) {
  log_to("app.log", 5);
  follow("app*");
  expect_each_once();
  shell("cp app.log app.log.1");
  expect_each_once();
  write("app.log", "");
  expect_each_once();
}

TEST_F(Follow, AWriterMayGoOnInTheRenamedFile) {
  log_to("app.log", 2);
  follow();
  expect_each_once();
  shell("mv app.log old");
  log_to("app.log", 2);
  expect_each_once("old");
  stop();
  log_to("old", 2);
  follow();
  expect_each_once();
}

TEST_F(Follow, APackedCopyMayBeDatedBeforeWhatWasRead) {
  log_to("app.log", 2);
  follow();
  expect_each_once();
  stop();
  log_to("app.log", 2);
  shell("gzip <app.log >app.log.1.gz; touch -d '5 seconds ago' app.log.1.gz; : >app.log");
  follow();
  expect_each_once();
}

TEST_F(Follow, ALinkMayLeadToAnotherFolderAtTheNextStart) {
  shell("mkdir a b; ln -s a/x.log app.log");
  log_to("a/x.log", 2);
  follow();
  expect_each_once();
  stop();
  log_to("a/x.log", 2);
  log_to("b/x.log", 1);
  shell("ln -sfn b/x.log app.log");
  follow();
  expect_each_once();
}

TEST_F(Follow, AFileThatWentUnseenIsToldOf) {
  log_to("app.log", 2);
  follow();
  expect_each_once();
  stop();
  shell("mkdir old; mv app.log old");
  follow();
  await_log("app.log has been replaced, and no copy is beside it; if it had a line 4,");
}

TEST_F(Follow, AFileWithNoHeaderKeepsThatOfTheOneBefore) {
  write("app.csv", "v;time\n0;0\n");
  follow("app.csv");
  await([&] { return read("out.jsonl") == record(0); });
  shell("cp app.csv app.csv.1; echo '1;1' >app.csv");
  await([&] { return read("out.jsonl") == record(0) + record(1); });
  stop();
  append("app.csv", "2;2\nx;3\n");
  follow("app.csv");
  await_log("app.csv:3: input `src`: `v` is `x`");
  await([&] { return read("out.jsonl") == record(0) + record(1) + record(2); });
}

TEST_F(Follow, AQuoteThatIsNeverClosedCostsOneRecord) {
  write("app.csv", "time,v\n0,0\n9,\"torn\n1,1\n");
  follow("app.csv");
  await([&] { return read("out.jsonl") == record(0); });
  shell("mv app.csv app.csv.1");
  await([&] { return read("out.jsonl") == record(0) + record(1); });
  await_log("a quoted field is never closed");
}

TEST_F(Follow, AnEmptyFileGivesNoColumnsToInfer) {
  write("app.log", "");
  EXPECT_THAT([&] { start("CREATE INPUT a FROM 'app.log' WITH (follow = true); SELECT * FROM a"); },
              throws<QueryError>("there is no data yet to infer columns from"));
}

TEST_F(Follow, FilesThatWereRotatedBeforeTheFirstStartAreLeft) {
  write("app.log.1", record(100));
  log_to("app.log", 1);
  follow();
  expect_each_once();
}

TEST_F(Follow, AFileThatIsNotThereYetIsAProblemUntilItComes) {
  follow("*.log");
  EXPECT_EQ(status("/problems/0/kind"), R"("file_not_read")");
  log_to("a.log", 2);
  expect_each_once("b.log");
  await([&] { return status("/healthy") == "true"; });
}

TEST_F(Follow, BacklogsAreMergedByTime) {
  for (int i = 0; i < 3000; ++i) log_to(i % 3 == 0 ? "a.log" : "b.log", 1);
  follow("*.log", ", delay = 0");
  expect_each_once("a.log");
}

TEST_F(Follow, HalfALineWaitsForTheRest) {
  append("app.log", record(0) + R"({"time":1,"v":1)");
  follow();
  await([&] { return read("out.jsonl") == record(0); });
  crash();
  follow();
  append("app.log", "2}\n");
  await([&] { return read("out.jsonl") == record(0) + "{\"time\":1,\"v\":12}\n"; });
}

TEST_F(Follow, DelimitedTextKeepsItsHeaderAndItsLineNumbersAcrossARestart) {
  write("app.csv", "\xEF\xBB\xBFnote;v;time\r\n\"two\r\nlines \xFF\";0;0\r\n");
  follow("app.csv");
  await([&] { return read("out.jsonl") == record(0); });
  stop();
  append("app.csv", "a;x;1\r\nb;2;2\r\n");
  follow("app.csv");
  await([&] { return read("out.jsonl") == record(0) + record(2); });
  EXPECT_THAT(log(), HasSubstr("app.csv:4"));
}

TEST_F(Follow, AHoleOfNulsAndALineThatIsTooLongCostNoRecord) {
  append("app.log", std::string(200'000, '\0'));
  log_to("app.log", 1);
  append("app.log", std::string(std::size_t{5} << 20U, 'x') + '\n');
  follow();
  expect_each_once();
  EXPECT_EQ(count_in(log(), "longer than the limit"), 1);
  EXPECT_EQ(count_in(log(), "app.log:"), 1);
}

TEST_F(Follow, ItsRecordingReplaysWithTheFilesNames) {
  options_.record = {path("recording")};
  write("a.jsonl", record(1));
  const std::string script = R"(CREATE INPUT src FROM '?.jsonl' WITH (follow = true);
    CREATE OUTPUT out TO 'out.jsonl' AS SELECT v, "$file" LIKE '%b.jsonl' AS is_b FROM src;)";
  start(script);
  write("b.jsonl", record(2));
  await([&] { return count_in(read("out.jsonl"), "true") == 2; });
  stop();
  const std::string written = read("out.jsonl");
  write("script.sql", script);
  EXPECT_EQ(shell("whilst run script.sql --replay recording -o - 2>/dev/null"), written);
}

TEST_F(Follow, NoOutputMayFeedIt) {
  EXPECT_THAT([&] { follow("*.jsonl"); }, throws<QueryError>("would write over input `src`"));
}

TEST_F(Follow, RunWritesResultsAsTheyCome) {
  write("app.csv", "time,v\n1,1\n");
  EXPECT_EQ(shell(R"(whilst run -q 'SELECT v FROM t' -i t=app.csv --with t.follow=true -o out.csv &
                     await() { for _ in $(seq 3000); do grep -qs "$1" out.csv && break; sleep 0.01; done; }
                     await 1,2,1; echo 5,5 >> app.csv; await 5,6,5; kill $!; cat out.csv)"),
            "start,end,v\n1,2,1\n5,6,5\n");
}

}  // namespace
}  // namespace whilst::test
