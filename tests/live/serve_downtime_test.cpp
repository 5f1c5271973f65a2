// What a restart must not do: resolve an alert, raise one, skip rows, or fail again and again.

#include "tests/live/restart.hpp"

namespace whilst::test {
namespace {

using testing::HasSubstr;

constexpr const char* kInputs = R"(
  CREATE INPUT hosts FROM 'hosts.csv' WITH (shape = 'table');
  CREATE INPUT src (host STRING) WITH (advance = 'clock');
  CREATE VIEW up AS SELECT * FROM sustained(observed(), 30s);
  CREATE VIEW alive AS SELECT * FROM lasting(src, 30s);
  CREATE OUTPUT out TO 'out.csv' AS )";

TEST_P(Restart, AnAlertStaysOpenAndNoneComesOfTheDowntime) {
  write("hosts.csv", "host\ndead\nwell\ndies\n");
  int hour = 0;
  for (const char* query :
       {"SELECT host FROM hosts CROSS JOIN up ANTI JOIN alive USING (host)",
        "SELECT host FROM hosts ANTI JOIN alive USING (host) CROSS JOIN up",
        "SELECT h.host FROM up, hosts h LEFT JOIN alive a ON a.host = h.host WHERE a.host IS NULL",
        "SELECT DISTINCT host FROM hosts WHERE EXISTS (SELECT * FROM up) AND NOT EXISTS (SELECT * "
        "FROM alive a WHERE a.host = hosts.host)"}) {
    SCOPED_TRACE(query);
    const std::string script = kInputs + std::string(query);
    const int zero = 3600 * hour++;
    options_.record = {path("recording")};
    start(script);
    pass(20s);
    for (const char* host : {"well", "dies"}) beat(zero + 20, host);
    pass(20s);
    // The second restart comes before the first has warmed up.
    for (const Duration downtime : {100s, 10s}) {
      end_run();
      pass(downtime);
      start(script);
      pass(20s);
    }
    EXPECT_EQ(read("out.csv"), kHeader + opens(zero + 30, "dead"));
    for (const char* host : {"dead", "well"}) beat(zero + 190, host);
    pass(20s);
    end_run();
    const std::string expected = kHeader + opens(zero + 30, "dead") +
                                 closes(zero + 30, zero + 190, "dead") + opens(zero + 200, "dies");
    EXPECT_EQ(read("out.csv"), expected);
    write("script.sql", script);
    EXPECT_EQ(
        shell("whilst run script.sql --replay recording -o again.csv 2>/dev/null; cat again.csv"),
        expected);
    shell("rm -r state recording out.csv");
    pass(3390s);
  }
}

TEST_P(Restart, TheFleetSampleKeepsItsAlerts) {
  write("hosts.csv", "host,rack\na,r1\n");
  write("maintenance.csv", "start,end,rack\n2020-01-01,2020-01-02,r1\n");
  std::string script = sample("fleet/alerts.sql") + R"(CREATE INPUT src (v INT);
    CREATE OUTPUT sent TO 'sent.csv' AS SELECT * FROM src;)";
  script.insert(script.find(" AS\n"), " TO 'out.csv'");
  for (int run = 0; run < 3; ++run) {
    start(script, {{"beats", "tcp://:0"}});
    pass(40s);
    end_run();
    pass(60s);
  }
  EXPECT_EQ(read("out.csv"), kHeader + opens(30, "a"));
}

TEST_P(Restart, AnAlertDoesNotRipenInTheDowntime) {
  write("hosts.csv", "host\na\n");
  const std::string script =
      kInputs + std::string(
                    "SELECT * FROM sustained((SELECT host FROM hosts CROSS JOIN up ANTI "
                    "JOIN alive USING (host)), 1m)");
  start(script);
  pass(40s);
  end_run();
  pass(100s);
  start(script);
  pass(91s);
  EXPECT_EQ(read("out.csv"), kHeader + opens(230, "a"));
}

TEST_P(Restart, RulesThatStateNoWarmUpRaiseNoAlarmEither) {
  write("hosts.csv", "host\na\n");
  int zero = 0;
  for (const char* query :
       {"SELECT host FROM hosts CROSS JOIN observed() ANTI JOIN alive USING (host)",
        "SELECT host FROM sustained((SELECT * FROM hosts, observed()), 30s) ANTI JOIN alive USING "
        "(host)",
        "SELECT 'a' AS host FROM alive HAVING count(*) = 0",
        "SELECT host FROM src GROUP BY host, TUMBLE(30s, fill => 1h) HAVING count(*) = 0"}) {
    for (const int since : {0, 140}) {
      start(kInputs + std::string(query));
      pass(since == 0 ? 0s : 5s);
      beat(zero + since + (since == 0 ? 0 : 5), "a");
      pass(20s);
      beat(zero + since + (since == 0 ? 20 : 25), "a");
      pass(20s);
      end_run();
      pass(100s);
    }
    EXPECT_EQ(read("out.csv"), kHeader) << query;
    shell("rm -r state out.csv");
    pass(15s);
    zero += 300;
  }
}

TEST_P(Restart, APatternsTimeIsNotUpInTheDowntime) {
  int zero = 0;
  for (const char* pattern : {"PATTERN (a NOT b) WITHIN 30s DEFINE b AS true) ",
                              "WITH TIMEOUT ROWS PATTERN (a b) WITHIN 30s) WHERE late"}) {
    const std::string script = fmt::format(
        "CREATE INPUT src (host STRING) WITH (advance = 'clock'); CREATE OUTPUT out TO 'out.csv' "
        "WITH (shape = 'interval') AS SELECT host FROM src MATCH_RECOGNIZE (PARTITION BY host "
        "MEASURES timed_out() AS late {}",
        pattern);
    options_.threads = zero == 0 ? 1 : 2;
    start(script);
    pass(10s);
    for (const char* host : {"dies", "well"}) beat(zero + 10, host);
    pass(10s);
    // The second restart comes before the first has warmed up.
    for (const Duration downtime : {100s, 5s}) {
      end_run();
      pass(downtime);
      start(script);
      pass(10s);
    }
    beat(zero + 145, "well");
    EXPECT_EQ(read("out.csv"), "start,end,host\n") << pattern;
    pass(10s);
    end_run();
    EXPECT_EQ(read("out.csv"),
              fmt::format("start,end,host\n{},{},dies\n", time_at(zero + 10), time_at(zero + 150)));
    shell("rm -r state out.csv");
    zero += 155;
  }
}

TEST_P(Restart, ObservedItselfEndsWhereTheRunDidAndNoWindowOfTheDowntimeIsEmpty) {
  const std::string script = R"(CREATE INPUT src (host STRING) WITH (time = arrival());
    CREATE OUTPUT runs TO 'runs.csv' WITH (time_format = 's') AS SELECT 1 AS v FROM observed();
    CREATE OUTPUT out TO 'out.csv' WITH (shape = 'interval') AS
      SELECT count(*) AS n FROM src GROUP BY TUMBLE(30s) HAVING count(*) = 0;)";
  start(script);
  pass(40s);
  end_run();
  pass(100s);
  start(script);
  pass(41s);
  EXPECT_THAT(read("runs.csv"), HasSubstr("\nend,1767225600,1767225640"));
  EXPECT_EQ(read("out.csv"), fmt::format("start,end,n\n{},{},0\n{},{},0\n", time_at(0), time_at(30),
                                         time_at(150), time_at(180)));
}

TEST_P(Restart, AnOutputThatOutgrowsTheMemoryIsSuspendedAlone) {
  const std::string script =
      R"(CREATE INPUT src (id INT, host STRING) WITH (unit = 'ticks', delay = 0);
    CREATE INPUT fleet (host INT) WITH (unit = 'ticks', delay = 0);
    CREATE OUTPUT steady TO 'steady.csv' AS SELECT host FROM latest(fleet, host);
    CREATE OUTPUT hungry TO 'hungry.csv' AS SELECT id, host FROM latest(src, id);
    CREATE OUTPUT out TO 'out.csv' WITH (shape = 'interval') AS
      SELECT count(id) AS n, max(host) AS host FROM src GROUP BY TUMBLE(20000);)";
  int time = 0;
  const auto post_a_window = [&] {
    std::string lines;
    for (const int end = time + 20'000; time < end; ++time)
      lines += fmt::format("{{\"time\":{0},\"id\":{0},\"host\":\"h\"}}\n", time);
    post(lines + fmt::format(R"({{"$cti":{}}})", time));
  };
  options_.memory_limit = 4 << 20;
  options_.threads = GetParam() == Ending::stop ? 3 : 1;
  for (int run = 1; run <= 2; ++run) {
    start(script);
    std::string hosts;
    for (int host = 0; host < 7000 && run == 1; ++host)
      hosts += fmt::format("{{\"time\":{0},\"host\":{0}}}\n", host);
    request("POST /inputs/fleet", hosts);
    post_a_window();
    post_a_window();
    EXPECT_EQ(status("/outputs/hungry/suspended"), "true");
    EXPECT_EQ(status("/problems/0/kind"), R"("suspended")");
    EXPECT_EQ(status("/outputs/steady/suspended"), "false");
    EXPECT_EQ(count_in(log(), "output `hungry` is suspended"), run);
    EXPECT_EQ(count_in(read("out.csv"), ",20000,h\n"), 2 * run);
    end_run();
  }
  EXPECT_THAT(log(), HasSubstr("warning: `latest` remembers every key"));
  options_.on_change = serve::OnChange::reset;
  start(script);
  EXPECT_EQ(status("/healthy"), "true");
}

class ServedFiles : public Served {
 protected:
  ServedFiles() { options_.state = path("state"); }

  /// Rows with times and values from `first` up to `past`.
  static std::string rows(int first, int past) {
    std::string text;
    for (int value = first; value < past; ++value) text += fmt::format("{0},{0}\n", value);
    return text;
  }
  static std::string script(std::string_view options) {
    return fmt::format(R"(CREATE INPUT src (v INT) FROM '*.log' WITH (format = 'csv', {});
      CREATE OUTPUT out TO 'out.csv' WITH (shape = 'point') AS SELECT v FROM src;)",
                       options);
  }
  /// A bad record stops it there.
  void read_in_part() {
    start(script("on_error = 'fail'"));
    EXPECT_THROW(wait(), RunError);
  }
  void read_to_the_end() {
    start(script("on_error = 'skip'"));
    await_log("every input has ended");
    EXPECT_THAT(status("/problems"), testing::Not(HasSubstr("file_not_read")));
    stop();
  }
  std::string sorted_results() { return shell("tail -n +2 out.csv | sort -n"); }
};

TEST_F(ServedFiles, OneThatWasReplacedIsReadFromItsStart) {
  write("a.log", "time,v\n" + rows(0, 10) + "10,bad\n" + rows(11, 20));
  read_in_part();
  write("a.log", "time,v\n" + rows(100, 130));
  read_to_the_end();
  EXPECT_EQ(sorted_results(), rows(0, 10) + rows(100, 130));
  EXPECT_THAT(log(), HasSubstr("has been replaced"));
}

TEST_F(ServedFiles, OnesThatWereRenamedOrHaveGrownGoOn) {
  const std::string second = "time,v\n" + rows(10, 15) + "15,bad\n" + rows(15, 20);
  write("b.log", "time,v\n" + rows(0, 10));
  write("c.log", second);
  read_in_part();
  shell("mv b.log d.log");
  write("a.log", "time,v\n" + rows(30, 40));
  write("c.log", second + rows(20, 30));
  read_to_the_end();
  EXPECT_EQ(sorted_results(), rows(0, 40));
}

TEST_F(Served, TheBacklogOfAWebhookThatHasGoneIsKept) {
  options_.state = path("state");
  const std::string query = "CREATE INPUT src (v INT) WITH (unit = 'ticks'); CREATE OUTPUT out ";
  start(query + "TO '" + ListeningSocket().url("/") + "' AS SELECT v FROM src");
  request("POST /inputs/src", R"({"time":1,"v":42})");
  crash();
  start(query + "TO '" + ListeningSocket().url("/") + "' AS SELECT v FROM src");
  crash();
  start(query + "TO 'out.csv' AS SELECT v FROM src");
  EXPECT_EQ(count_in(read("state/undelivered.jsonl"), "42"), 2);
  EXPECT_EQ(status("/problems/0/kind"), R"("webhook_dropped")");
}

TEST_F(Served, AnInputThatRejectsEveryRecordIsAProblem) {
  start("CREATE INPUT src (v INT); CREATE OUTPUT out TO 'out.csv' AS SELECT v FROM src");
  request("POST /inputs/src", repeated("{\"when\":1}\n", 100));
  await([&] {
    pass(1s);
    return status("/healthy") == "false";
  });
  EXPECT_EQ(status("/problems/0/kind"), R"("all_rejected")");
}

TEST_F(ServedFiles, OneThatChangesAfterItsEndIsAProblemUntilAReset) {
  write("a.log", "time,v\n" + rows(0, 3));
  read_to_the_end();
  start(script("on_error = 'skip'"));
  EXPECT_EQ(status("/healthy"), "true");
  stop();
  write("a.log", "time,v\n" + rows(3, 6));
  start(script("on_error = 'skip'"));
  EXPECT_EQ(status("/problems/0/kind"), R"("file_not_read")");
  stop();
  options_.on_change = serve::OnChange::reset;
  start(script("on_error = 'skip'"));
  await([&] { return count_in(read("out.csv"), "\n") == 7; });
  EXPECT_EQ(sorted_results(), rows(0, 6));
}

}  // namespace
}  // namespace whilst::test
