// What a pager relies on: the order of edges and arrivals, and that no record is lost in silence.

#include <fmt/core.h>

#include <future>

#include "tests/live/alert_lines.hpp"
#include "tests/live/served.hpp"

namespace whilst::test {
namespace {

using testing::HasSubstr;

class Trust : public Served {
 protected:
  void start_echo(std::string_view options = "unit = 'ticks'") {
    start(fmt::format(R"(CREATE INPUT src (s STRING) FROM 'tcp://:0' WITH ({});
      CREATE OUTPUT out TO 'out.csv' WITH (shape = 'point') AS SELECT s FROM src;)",
                      options));
  }
  int post(std::string_view body, std::string_view input = "src") const {
    return request(fmt::format("POST /inputs/{}", input), body).status();
  }
};

TEST_F(Trust, AnAlertEndsBeforeItStartsAgainHoweverItsInputIsBatched) {
  constexpr int kHosts = 300;
  for (const std::size_t threads : {1U, 3U}) {
    for (const std::size_t batch_size : {1U, 64U, 4096U}) {
      options_.threads = threads;
      options_.batch_size = batch_size;
      start(R"(CREATE INPUT src (host INT, load INT) WITH (unit = 'ticks', delay = 0);
        CREATE OUTPUT out TO 'out.csv' AS
          SELECT DISTINCT host FROM latest(src, host) WHERE load > 90;)");
      std::string lines;
      for (int time = 0; time < 5 * kHosts; ++time) {
        lines += fmt::format("{{\"time\":{},\"host\":{},\"load\":{}}}\n", time, time % kHosts,
                             time / kHosts % 2 == 0 ? 95 : 10);
      }
      post(lines + R"({"$cti":9999})");
      EXPECT_EQ(status("/outputs/out/open"), std::to_string(kHosts));
      stop();
      EXPECT_EQ(
          shell("tail -n +2 out.csv | awk -F, '($1 == \"end\" ? $3 : $2) != NR - 1 { wrong++ }"
                " END { print NR, wrong + 0 }'; rm out.csv"),
          fmt::format("{} 0\n", 5 * kHosts));
    }
  }
}

TEST_F(Trust, ArrivalsKeepTheirOrderWithinABatchAndAcrossInputsAndInAReplay) {
  const std::string script = R"(
    CREATE INPUT src (s STRING) WITH (time = arrival());
    CREATE INPUT other (s STRING) WITH (time = arrival());
    CREATE OUTPUT out TO 'out.jsonl' WITH (shape = 'point') AS
      SELECT s FROM src UNION ALL SELECT s FROM other;)";
  options_.record = {path("recording")};
  start(script);
  post(R"([{"s":"a"},{"s":"b"}])");
  post(R"({"s":"c"})", "other");
  post(R"({"s":"d"})");
  stop();
  EXPECT_EQ(shell("sed 's/.*T00:00:00//' out.jsonl | tr -d '\"}\\n'"),
            "Z,s:a.000000001Z,s:b.000000002Z,s:c.000000003Z,s:d");
  EXPECT_EQ(replay(script, "recording"), read("out.jsonl"));
}

TEST_F(Trust, ACtiMovesTimeNoFurtherThanTheClockUnlessTheInputIsManual) {
  for (const std::string_view options : {"delay = 1s", "advance = 'clock'", "advance = 'manual'"}) {
    start_echo(options);
    post(R"({"$cti":"2099-01-01T00:00:00Z"})");
    const bool has_delay = options.starts_with("delay");
    EXPECT_EQ(post(fmt::format(R"({{"time":"{}","s":"a"}})",
                               has_delay ? "2025-12-31T23:59:59Z" : time_at(0))),
              options.ends_with("'manual'") ? 400 : 200)
        << options;
  }
}

TEST_F(Trust, OnlyAnAcknowledgementIsACleanClose) {
  start_echo();
  Socket done = connect("src");
  done.send("{\"time\":1,\"s\":\"a\"}\n");
  done.end_sending();
  EXPECT_EQ(done.rest(), "");
  EXPECT_FALSE(done.was_reset());

  Socket cut_short = connect("src");
  cut_short.send_and_sync("");
  crash();
  EXPECT_EQ(cut_short.rest(), "");
  EXPECT_TRUE(cut_short.was_reset());
}

TEST_F(Trust, ARecordThatComesDuringAStopIsTurnedAway) {
  // A webhook that does not answer keeps the server in its stop.
  const ListeningSocket pager;
  start(fmt::format(R"(CREATE INPUT src (v INT) FROM 'tcp://:0' WITH (unit = 'ticks');
    CREATE OUTPUT out TO '{}' WITH (shape = 'point') AS SELECT v FROM src WHERE v = 1;)",
                    pager.url("/")));
  Socket probe = connect("src");
  Socket sender = connect("src");
  probe.send_and_sync(R"({"time":1,"v":1})");
  sender.send_and_sync("");
  Socket call = pager.accept();
  auto stopped = std::async(std::launch::async, [&] { stop(); });
  while (probe.send("{\"time\":2,\"v\":2}\n") && !probe.has_news()) stopped.wait_for(5ms);

  sender.send(R"({"time":3,"v":3})");
  sender.end_sending();
  EXPECT_THAT(sender.rest(), HasSubstr(R"({"$error":"the server is stopping)"));
  call.send("HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n");
  stopped.get();
  EXPECT_THAT(log(), HasSubstr("away, since the server is stopping"));
}

TEST_F(Trust, BytesThatAreNotUtf8AreReplacedAndCounted) {
  start_echo();
  Socket sender = connect("src");
  sender.send_and_sync(
      "{\"time\":1,\"s\":\"a\",\"agent\":\"\xFF\"}\n{\"time\":2,\"s\":\"caf\xE9\"}");
  // A character that comes in pieces is whole.
  for (const char byte : std::string("{\"time\":3,\"s\":\"\U0001F600\"}")) {
    sender.send({&byte, 1});
    pass(0s);
  }
  sender.send_and_sync("");
  EXPECT_EQ(read("out.csv"), "time,s\n1,a\n2,caf\uFFFD\n3,\U0001F600\n");
  EXPECT_EQ(status("/inputs/src/replaced_bytes"), "2");
}

TEST_F(Trust, AnElementThatNoColumnCanHoldIsRejected) {
  start_echo("time = arrival()");
  EXPECT_THAT(request("POST /inputs/src", R"([{"s":"a"},5])").body,
              HasSubstr(R"("accepted":1,"rejected":1)"));
}

TEST_F(Trust, ARefusedPostIsLogged) {
  start_echo();
  EXPECT_EQ(request("POST /inputs/src", "x", "Content-Encoding: br\r\n").status(), 415);
  EXPECT_THAT(log(), HasSubstr("is gzip or zstd"));
  EXPECT_EQ(post("{}", "scr"), 404);
  EXPECT_THAT(log(), HasSubstr("`scr`"));
}

TEST_F(Trust, TheLatestRejectsAreInTheStatusAndSkippedRowsAreAProblem) {
  start(R"(CREATE INPUT src (v INT) FROM 'tcp://:0' WITH (unit = 'ticks', delay = 0);
    CREATE OUTPUT out TO 'out.csv' AS SELECT max(v) + 9223372036854775807 AS w FROM src GROUP BY TUMBLE(10);)");
  connect("src").send_and_sync(repeated("garbage\n", 30) + R"({"time":5,"v":7})"
                                                           "\n"
                                                           R"({"time":1,"v":2})");
  EXPECT_EQ(status("/rejects/0/kind"), R"("late")");
  EXPECT_EQ(status("/rejects/0/text"), R"("{\"time\":1,\"v\":2}")");
  EXPECT_THAT(status("/rejects/0/file"), HasSubstr("127.0.0.1:"));
  EXPECT_EQ(count_in(status("/rejects"), R"("text":"garbage")"), 19);
  EXPECT_EQ(status("/healthy"), "true");
  post(R"({"$cti":20})");
  EXPECT_EQ(status("/rejects/0/input"), "null");
  EXPECT_THAT(status("/rejects/0/reason"), HasSubstr("in a row that starts at 0"));
  EXPECT_EQ(status("/problems/0/kind"), R"("rows_skipped")");
}

TEST_F(Trust, ASubscriberThatIsCutOffIsAProblem) {
  start(R"(CREATE INPUT src (s STRING) WITH (unit = 'ticks');
    CREATE OUTPUT out TO 'tcp://:0' WITH (shape = 'point', queue_limit = '64K') AS SELECT s FROM src;)");
  const Socket deaf = subscribe("out");
  const std::string record = fmt::format(R"({{"time":1,"s":"{}"}})", repeated("a", 50'000));
  await([&] { return post(record) == 200 && status("/healthy") == "false"; });
  EXPECT_EQ(status("/problems/0/kind"), R"("subscriber_cut")");
}

TEST_F(Trust, NoRowOfAReloadedFileVanishesUncounted) {
  write("log.csv", "time,v\n2020-01-01,1\n");
  start(R"(CREATE INPUT src (v INT) FROM 'log.csv' WITH (reload = 1s, on_error = 'skip');
    CREATE OUTPUT out TO 'out.csv' AS SELECT v FROM src;)");
  write("log.csv", "time,v\n2020-01-01,1\n2020-01-02,2\n2020-01-03,bad\n");
  pass(1s);
  await([&] { return status("/inputs/src/file/expired") == "2"; });
  EXPECT_EQ(status("/inputs/src/file/skipped"), "1");
}

TEST_F(Trust, AProxyIsToldNotToHoldEventsBack) {
  start_echo();
  Socket client = connect();
  client.send("HEAD /outputs/out HTTP/1.1\r\nHost: localhost\r\n\r\n");
  EXPECT_THAT(client.rest(), HasSubstr("\r\nX-Accel-Buffering: no\r\n"));
}

}  // namespace
}  // namespace whilst::test
