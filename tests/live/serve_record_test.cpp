// Recordings of servers, and their replays.

#include <fmt/core.h>

#include "tests/live/served.hpp"
#include "tests/support/errors.hpp"
#include "tests/support/random.hpp"

namespace whilst::test {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;

std::string time_at(std::int64_t second) {
  return fmt::format("2026-01-01T{:02}:{:02}:{:02}Z", second / 3600, second / 60 % 60, second % 60);
}

class Recorded : public Served {
 protected:
  Recorded() { options_.record = {path("recording")}; }

  std::string replay(const std::string& sql) { return Served::replay(sql, "recording"); }

  static std::string fleet(std::string_view beat_options, bool writes_ctis = true) {
    return fmt::format(R"(
      CREATE INPUT hosts (host STRING) FROM 'hosts.csv' WITH (shape = 'table', reload = 1s);
      CREATE INPUT racks FROM 'racks.csv' WITH (shape = 'table');
      CREATE INPUT beats (host STRING) FROM 'tcp://:0' WITH ({});
      CREATE OUTPUT out TO 'out.jsonl' WITH (ctis = {}) AS
        SELECT host, rack FROM hosts JOIN racks USING (host) CROSS JOIN sustained(observed(), 5s)
        ANTI JOIN lasting(beats, 5s) USING (host);)",
                       beat_options, writes_ctis);
  }
  void write_tables() const {
    write("hosts.csv", "host,owner\nh0,ann\nh1,bo\nh2,cy\n");
    write("racks.csv", "host,rack\nh0,r0\nh1,r1\nh2,r2\nh3,r3\n");
  }

  /// Two senders, with pauses, late and bad records, and changes to the file.
  void live_at_random(Random& random, int seconds) {
    std::array senders = {connect("beats"), connect("beats")};
    for (const int end = second_ + seconds; second_ < end; ++second_, pass(1s)) {
      if (random.one_in(10))
        write("hosts.csv", fmt::format("host,owner\nh0,ann\nh{},bo\n", 1 + random.below(3)));
      if (second_ % 30 > 20) continue;
      const std::string time = random.one_in(10)
                                   ? "never"
                                   : time_at(std::max<std::int64_t>(0, second_ - random.below(4)));
      senders.at(random.index(2))
          .send_and_sync(fmt::format(R"({{"time":"{}","host":"h{}"}})", time, random.below(4)));
    }
  }

  int second_ = 0;
};

TEST_F(Recorded, AReplayWritesWhatTheServerWroteByteForByte) {
  Random random(1);
  for (const char* options :
       {"time = arrival()", "advance = 'clock', delay = 2s", "delay = 1s, idle = 3s",
        "delay = 1s, idle = 3s, progress = 'per_producer', late = 'adjust'"}) {
    SCOPED_TRACE(options);
    shell("rm -rf recording out.jsonl");
    for (int run = 0; run < 2; ++run) {
      write_tables();
      start(fleet(options));
      live_at_random(random, 40);
      stop();
    }
    shell("rm hosts.csv racks.csv");
    EXPECT_GT(count_in(read("out.jsonl"), R"("$edge":"end")"), 5);
    EXPECT_EQ(replay(fleet(options)), read("out.jsonl"));
  }
}

TEST_F(Recorded, AReplayTakesTheThreadsAndTheBatchSizeThatTheServerHad) {
  const std::string script = R"(CREATE INPUT src (k INT) WITH (unit = 'ticks', delay = 0);
    CREATE OUTPUT out TO 'out.jsonl' WITH (shape = 'interval') AS
      SELECT k, count(*) AS n FROM src GROUP BY k, TUMBLE(100);)";
  options_.threads = 4;
  options_.batch_size = 50;
  start(script);
  std::string lines;
  for (int time = 0; time < 1000; ++time)
    lines += fmt::format("{{\"time\":{},\"k\":{}}}\n", time, time % 37);
  request("POST /inputs/src", lines);
  stop();
  EXPECT_EQ(count_in(read("out.jsonl"), "\n"), 9 * 37);
  EXPECT_EQ(Served::replay(script, "recording"), read("out.jsonl"));
}

TEST_F(Recorded, ItFollowsAServerWithStateAcrossCrashes) {
  Random random(2);
  options_.state = path("state");
  write_tables();
  const std::string script = fleet("delay = 1s, idle = 3s");
  for (int run = 0; run < 4; ++run) {
    start(script);
    live_at_random(random, 17);
    run == 3 ? (void)stop() : crash();
  }
  EXPECT_GT(count_in(read("out.jsonl"), R"("$edge":"end")"), 5);
  EXPECT_EQ(replay(script), read("out.jsonl"));
}

TEST_F(Recorded, AnotherScriptReadsWhatTheFirstIgnored) {
  write_tables();
  start(fleet("time = arrival()") + "CREATE INPUT unused (v INT) FROM 'tcp://:0';");
  pass(3s);
  connect("beats").send_and_sync(
      R"({"host":"h0","load":0.5,"at":"2026-01-01T00:00:01Z","disk":{"free":9}})");
  request("POST /inputs/beats", "[{\n\"host\": \"h1\",\n\"load\": \"high\"}]");
  connect("unused").send_and_sync(R"({"time":"2026-01-01","v":4})");
  stop();

  const auto points = [&](const std::string& inputs, const std::string& query) {
    return replay(inputs + "; CREATE OUTPUT o WITH (shape = 'point', time_format = 's') AS " +
                  query);
  };
  EXPECT_EQ(
      points("CREATE INPUT beats (load STRING) WITH (time = arrival())", "SELECT * FROM beats"),
      R"({"time":1767225603,"load":"0.5"})"
      "\n"
      R"({"time":1767225603.000000001,"load":"high"})"
      "\n");
  EXPECT_EQ(points("CREATE INPUT beats (free INT PATH '$.disk.free') WITH (time = 'at')",
                   "SELECT * FROM beats"),
            R"({"time":1767225601,"free":9})"
            "\n");
  EXPECT_EQ(points("CREATE INPUT hosts (owner STRING)", "SELECT * FROM hosts WHERE owner < 'b'"),
            R"({"time":1767225600,"owner":"ann"})"
            "\n");
  EXPECT_EQ(points("DECLARE unlisted = 1", "SELECT v FROM unused"), R"({"time":1767225600,"v":4})"
                                                                    "\n");

  write("new.csv", "host,team\nh1,blue\n");
  EXPECT_EQ(points("CREATE INPUT teams FROM 'new.csv' WITH (shape = 'table')",
                   "SELECT team FROM beats JOIN teams USING (host)"),
            R"({"time":1767225603.000000001,"team":"blue"})"
            "\n");
  EXPECT_THAT([&] { points("CREATE INPUT other (v INT)", "SELECT * FROM other"); },
              throws<QueryError>("is not in the recording"));
}

TEST_F(Recorded, ARecordThatWasBadMayBeGoodForAnotherScript) {
  start(
      "CREATE INPUT src (v INT) FROM 'tcp://:0' WITH (unit = 'ticks'); CREATE OUTPUT o TO 'o.csv' "
      "AS SELECT v FROM src");
  connect("src").send_and_sync(R"({"time":1,"v":1.5})"
                               "\nnot json\n"
                               R"({"time":2,"v":2})");
  stop();
  EXPECT_EQ(replay(R"(CREATE INPUT src (v DOUBLE) WITH (unit = 'ticks');
                      CREATE OUTPUT o WITH (shape = 'point') AS SELECT v FROM src)"),
            R"({"time":1,"v":1.5})"
            "\n"
            R"({"time":2,"v":2.0})"
            "\n");
}

TEST_F(Recorded, AQueryCanFollowTheClockThoughTheRecordedOneDidNot) {
  start(
      "CREATE INPUT src (v INT) FROM 'tcp://:0'; CREATE OUTPUT o TO 'o.csv' AS SELECT v FROM src");
  connect("src").send_and_sync(R"({"time":"2026-01-01","v":1})");
  pass(60s);
  request("POST /inputs/src");  // Its answer waits until the clock is on disk.
  crash();
  EXPECT_EQ(replay(R"(CREATE INPUT src (v INT) WITH (advance = 'clock');
                      CREATE OUTPUT o WITH (shape = 'interval') AS
                      SELECT 1 AS silent FROM observed() ANTI JOIN lasting(src, 10s) ON true)"),
            R"({"start":"2026-01-01T00:00:10Z","end":"2026-01-01T00:01:00Z","silent":1})"
            "\n");
}

TEST_F(Recorded, AnIdleServerRecordsUnderTwoMegabytesADay) {
  write_tables();
  start(fleet("time = arrival()", false));
  const auto size_after = [&](Duration length) {
    for (; length > 0s; length -= 250ms) pass(250ms);
    request("POST /inputs/beats");
    return std::filesystem::file_size(path("recording/segment-0000000001"));
  };
  const std::uintmax_t before = size_after(1min);
  // The real clock cuts the blocks. Each kept reading in one of its own makes 1 MB, and keeping
  // every reading makes over 4 MB.
  EXPECT_LT((size_after(5min) - before) * (24h / 5min), 2'000'000);
}

TEST_F(Recorded, ACapByAgeKeepsTheTablesAndReplaysAsIfTheServerHadStartedThen) {
  options_.record->limits.age = 80s;
  write_tables();
  const std::string script = fleet("time = arrival(), progress = 'per_producer'");
  start(script);
  Socket sender = connect("beats");
  for (int second = 0; second < 300; second += 2, pass(2s)) {
    sender.send_and_sync(R"({"host":"h0"})"
                         "\n"
                         R"({"host":"h1"})");
    if (second <= 280) sender.send_and_sync(R"({"host":"h2"})");
  }
  stop();
  shell("rm hosts.csv racks.csv");
  EXPECT_LE(count_in(shell("ls recording"), "segment"), 10);
  const auto edges = [&](const char* file) { return shell(fmt::format("grep edge {}", file)); };
  replay(script);
  EXPECT_THAT(edges("out.jsonl"),
              HasSubstr(R"("start":"2026-01-01T00:04:45.000000002Z","host":"h2","rack":"r2")"));
  EXPECT_EQ(edges("replayed.jsonl"), edges("out.jsonl"));
  EXPECT_THAT(log(), HasSubstr("the recording begins at 2026-01-01T00:03:"));
}

TEST_F(Recorded, ACapBySizeKeepsTheLatest) {
  constexpr std::size_t kLimit = 65'536;
  options_.record->limits.bytes = kLimit;
  const std::string script = R"(CREATE INPUT src (v INT) FROM 'tcp://:0' WITH (unit = 'ticks');
    CREATE OUTPUT o TO 'out.jsonl' WITH (shape = 'point') AS SELECT v FROM src)";
  start(script);
  Random random(3);
  Socket sender = connect("src");
  for (int burst = 0; burst < 200; ++burst) {
    std::string lines;
    for (int i = 0; i < 100; ++i)
      lines += fmt::format("{{\"time\":{},\"v\":{}}}\n", burst, random.below(INT64_MAX));
    sender.send_and_sync(lines);
    std::size_t bytes = 0;
    for (const auto& file : fs::directory_iterator(path("recording"))) bytes += file.file_size();
    ASSERT_LE(bytes, kLimit);
  }
  stop();
  const std::string replayed = replay(script);
  EXPECT_GT(count_in(replayed, "\n"), 2000);
  EXPECT_TRUE(read("out.jsonl").ends_with(replayed));
}

TEST_F(Recorded, DamageIsRefusedButForATornTail) {
  const std::string script = R"(CREATE INPUT src (v INT) FROM 'tcp://:0' WITH (unit = 'ticks');
    CREATE OUTPUT o TO 'out.jsonl' AS SELECT v FROM src)";
  for (int run = 0; run < 3; ++run) {
    start(script);
    connect("src").send_and_sync(R"({"time":1,"v":1})");
    stop();
  }
  shell("cd recording; printf torn >> segment-0000000003");
  EXPECT_EQ(replay(script), read("out.jsonl"));
  EXPECT_THAT(log(),
              HasSubstr("segment-0000000003: it has a torn tail, as a crash leaves; 4 bytes"));
  shell("cd recording; printf torn >> segment-0000000002");
  EXPECT_THAT([&] { replay(script); },
              throws<RunError>("segment-0000000002: the recording is cut short"));
  shell("rm recording/segment-0000000002");
  EXPECT_THAT([&] { replay(script); },
              throws<RunError>("segment-0000000002: this part of the recording is missing"));
}

}  // namespace
}  // namespace whilst::test
