// A server whose script changes, while it runs or between two runs.

#include <fmt/core.h>

#include <boost/algorithm/string/replace.hpp>

#include "tests/live/alert_lines.hpp"
#include "tests/live/restart.hpp"
#include "tests/support/errors.hpp"

namespace whilst::test {
namespace {

using testing::HasSubstr;
using testing::Not;

enum class Way : std::uint8_t { live, live_then_crash, stop, crash };

/// Each test must come out the same whichever way the change is taken up.
class Reloading : public Served, public testing::WithParamInterface<Way> {
 protected:
  Reloading() {
    options_.state = path("state");
    options_.checkpoint_period = 1h;
  }

  static std::string with_input(const std::string& outputs) {
    return "CREATE INPUT src (host STRING) WITH (delay = 0s, advance = 'clock');\n" + outputs;
  }
  void begin(const std::string& outputs) { start(with_input(outputs)); }
  void change(const std::string& outputs) { change_all(with_input(outputs)); }
  void change_all(const std::string& script) {
    pass(0s);
    if (GetParam() <= Way::live_then_crash) {
      ASSERT_THAT(reload(script), HasSubstr("\"outputs\""));
    }
    if (GetParam() == Way::live) return;
    request("POST /inputs/src");
    GetParam() == Way::stop ? (void)stop() : crash();
    start(script);
  }
  /// The clock goes there first.
  void beat(int second, std::string_view host) {
    go_to(second);
    const std::string line = fmt::format(R"({{"time":"{}","host":"{}"}})", time_at(second), host);
    ASSERT_EQ(request("POST /inputs/src", line).status(), 200);
  }
  void go_to(int second) { pass(std::chrono::seconds(second - std::exchange(second_, second))); }

  static std::string busy(int threshold, std::string_view length = "1m") {
    return fmt::format(
        "CREATE OUTPUT out TO 'out.csv' AS SELECT DISTINCT host FROM (SELECT host FROM "
        "lasting(src, {}) GROUP BY host HAVING count(*) > {});",
        length, threshold);
  }
  static std::string heard(std::string_view name, std::string_view length) {
    return fmt::format(
        "CREATE OUTPUT {0} TO '{0}.csv' AS SELECT DISTINCT host FROM lasting(src, {1});", name,
        length);
  }

  /// A stop reads the clock once more, which moves the CTI by a tick.
  std::string edges_in(std::string_view file) const {
    std::string text = read(file);
    for (std::size_t at = 0; (at = text.find(".000000001")) != std::string::npos;)
      text.erase(at, 10);
    return text;
  }

  int second_ = 0;
};

TEST_P(Reloading, AThresholdTakesEffectAtOnceOnTheWindowThatWasKept) {
  const auto counts = [](int threshold) {
    return fmt::format(
        "CREATE OUTPUT out TO 'out.csv' WITH (shape = 'interval') AS SELECT host, count(*) AS n "
        "FROM src GROUP BY host, TUMBLE(1m) HAVING count(*) > {};",
        threshold);
  };
  begin(counts(5));
  for (const int second : {1, 2, 3}) beat(second, "a");
  change(counts(3));
  beat(30, "a");
  go_to(200);
  EXPECT_EQ(edges_in("out.csv"),
            fmt::format("start,end,host,n\n{},{},a,4\n", time_at(0), time_at(60)));
}

TEST_P(Reloading, APatternAndASeriesGoOnUnderANewCondition) {
  const auto rules = [](std::string_view host) {
    return fmt::format(R"(
      CREATE OUTPUT lone TO 'lone.csv' WITH (shape = 'interval') AS SELECT host FROM src
        MATCH_RECOGNIZE (PARTITION BY host PATTERN (a $) WITHIN 1m) WHERE host <> '{0}';
      CREATE OUTPUT rise TO 'rise.csv' WITH (shape = 'interval') AS
        SELECT increase(epoch(start_time())) AS s FROM src GROUP BY host, TUMBLE(1m)
        HAVING host <> '{0}' AND s > 0;)",
                       host);
  };
  begin(rules("x"));
  beat(1, "a");
  beat(2, "b");
  change(rules("y"));
  beat(30, "b");
  go_to(200);
  EXPECT_EQ(edges_in("lone.csv"), fmt::format("start,end,host\n{},{},a\n{},{},b\n", time_at(1),
                                              time_at(61), time_at(30), time_at(90)));
  EXPECT_EQ(edges_in("rise.csv"),
            fmt::format("start,end,s\n{},{},28.0\n", time_at(0), time_at(60)));
}

TEST_P(Reloading, AnAlertStaysOpenIfItStillHoldsAndElseEnds) {
  begin(busy(1));
  for (const int second : {1, 2, 3}) beat(second, "a");
  for (const int second : {4, 5}) beat(second, "b");
  go_to(10);
  change(busy(2));
  go_to(200);
  EXPECT_EQ(edges_in("out.csv"),
            kHeader + opens(2, "a") + opens(5, "b") + closes(5, 10, "b") + closes(2, 61, "a"));
}

TEST_P(Reloading, AnUnchangedOutputGoesOnAndARemovedOneIsEnded) {
  begin(heard("stays", "1m") + heard("goes", "2m"));
  beat(1, "a");
  go_to(10);
  change(heard("comes", "1m") + heard("stays", "60s"));
  beat(20, "a");
  go_to(200);
  EXPECT_EQ(edges_in("stays.csv"), kHeader + opens(1, "a") + closes(1, 80, "a"));
  EXPECT_EQ(edges_in("goes.csv"), kHeader + opens(1, "a") + closes(1, 10, "a"));
  EXPECT_EQ(edges_in("comes.csv"), kHeader + opens(10, "a") + closes(10, 80, "a"));
}

TEST_P(Reloading, ANewRuleIsFilledFromTheRecording) {
  options_.record = {path("recording")};
  begin(heard("other", "1s"));
  for (const int second : {1, 600, 1200}) beat(second, "a");
  beat(1300, "b");
  go_to(1800);
  change(heard("other", "1s") + busy(2, "1h"));
  go_to(1830);
  EXPECT_EQ(edges_in("out.csv"), kHeader + opens(1800, "a"));
  go_to(5000);
  EXPECT_EQ(edges_in("out.csv"), kHeader + opens(1800, "a") + closes(1800, 3601, "a"));
}

TEST_P(Reloading, ARuleThatWarmsUpRaisesNoAlarmForWhatItDidNotSee) {
  write("hosts.csv", "host\nquiet\nslow\n");
  const std::string hosts = "CREATE INPUT hosts FROM 'hosts.csv' WITH (shape = 'table');";
  begin(hosts + heard("other", "1s"));
  beat(90, "slow");
  go_to(100);
  change(hosts + heard("other", "1s") +
         "CREATE OUTPUT out TO 'out.csv' AS SELECT host FROM hosts ANTI JOIN lasting(src, 1m) "
         "USING (host);");
  EXPECT_THAT(status("/outputs/out/warming_until"), HasSubstr("T00:02:3"));
  beat(140, "slow");
  go_to(149);
  EXPECT_EQ(edges_in("out.csv"), kHeader);
  go_to(190);
  // The table is read on another thread, and the join waits for it.
  await([&] { return status("/outputs/out/warming_until") == "null"; });
  await([&] { return edges_in("out.csv") != kHeader; });
  EXPECT_THAT(edges_in("out.csv"), testing::AllOf(HasSubstr("quiet"), Not(HasSubstr("slow"))));
}

TEST_P(Reloading, AConditionOnTheKeyKeepsTheWindow) {
  const auto counts = [](std::string_view more) {
    return fmt::format(
        "CREATE OUTPUT out TO 'out.csv' WITH (shape = 'point') AS SELECT host FROM src "
        "GROUP BY host, TUMBLE(1m) HAVING count(*) < 9 {};",
        more);
  };
  begin(counts(""));
  for (const char* host : {"a", "noisy"}) beat(1, host);
  change(counts("AND host <> 'noisy'"));
  go_to(200);
  EXPECT_EQ(edges_in("out.csv"), fmt::format("time,host\n{},a\n", time_at(0)));
}

TEST_P(Reloading, AnAlertWithAKeyStaysOpenThoughItsOtherColumnsChange) {
  const auto rule = [](int weight) {
    return fmt::format(
        "CREATE OUTPUT out TO 'out.csv' WITH (key = 'host') AS SELECT host, {} * count(*) AS n "
        "FROM lasting(src, 1m) GROUP BY host;",
        weight);
  };
  begin(rule(1));
  for (const int second : {1, 2}) beat(second, "a");
  go_to(10);
  change(rule(5));
  go_to(200);
  EXPECT_EQ(edges_in("out.csv"),
            "$edge,start,end,host,n\n" + opens(1, "a,1") + closes(1, 62, "a,1"));
}

TEST_P(Reloading, WhatWaitsAtAJoinForAnInputWithNoCtiIsNotLost) {
  const auto rules = [](std::string_view condition, std::string_view column) {
    return fmt::format(R"(
      CREATE INPUT racks (host STRING) WITH (advance = 'manual', unit = 's');
      CREATE VIEW racked AS SELECT host FROM src JOIN lasting(racks, 1h) USING (host);
      CREATE OUTPUT same TO 'same.csv' WITH (shape = 'point') AS SELECT host FROM racked {};
      CREATE OUTPUT wider TO 'wider.jsonl' WITH (shape = 'point') AS SELECT host {} FROM racked;)",
                       condition, column);
  };
  begin(rules("", ""));
  beat(1, "a");
  go_to(10);
  change(rules("WHERE length(host) = 1", ", 1 AS one"));
  request("POST /inputs/racks",
          fmt::format("{{\"time\":\"{}\",\"host\":\"a\"}}\n{{\"$cti\":\"{}\"}}", time_at(0),
                      time_at(20)));
  go_to(30);
  EXPECT_EQ(edges_in("same.csv"), fmt::format("time,host\n{},a\n", time_at(1)));
  EXPECT_EQ(edges_in("wider.jsonl"),
            fmt::format("{{\"time\":\"{}\",\"host\":\"a\",\"one\":1}}\n", time_at(1)));
}

TEST_P(Reloading, ARuleThatNoLongerWaitsForAStalledInputGoesOnWhereTheOldOneHadGot) {
  const auto rule = [](std::string_view join) {
    return fmt::format(R"(
      CREATE INPUT muted (host STRING) WITH (advance = 'manual', unit = 's');
      CREATE OUTPUT out TO 'out.csv' WITH (shape = 'point') AS SELECT host FROM src {};)",
                       join);
  };
  begin(rule("ANTI JOIN muted USING (host)"));
  request("POST /inputs/muted", fmt::format(R"({{"$cti":"{}"}})", time_at(5)));
  beat(1, "given");
  beat(7, "waiting");
  go_to(10);
  change(rule(""));
  go_to(30);
  EXPECT_EQ(edges_in("out.csv"),
            fmt::format("time,host\n{},given\n{},waiting\n", time_at(1), time_at(7)));
}

/// The fleet sample, in which web-1 and web-2 report and db-1 does not.
class EditedFleet : public Served {
 protected:
  EditedFleet() {
    options_.state = path("state");
    write("hosts.csv", "host,rack,role\nweb-1,r1,a\nweb-2,r1,b\ndb-1,r2,c\n");
    write("maintenance.csv", "start,end,rack\n");
    edit_script(" FROM 'tcp://127.0.0.1:7001'", "");
    edit_script("OUTPUT alerts", "OUTPUT alerts TO 'out.jsonl'");
  }
  void edit_script(const char* from, const char* to) { boost::replace_all(fleet_, from, to); }
  void run_for(int seconds, const std::string& input = "beats") {
    for (int second = 0; second < seconds; second += 5) {
      pass(5s);
      request("POST /inputs/" + input, R"([{"host":"web-1"}, {"host":"web-2"}])");
    }
  }
  void expect_one_alert() {
    stop();
    EXPECT_EQ(read("out.jsonl"), fmt::format(R"({{"$edge":"start","start":"{}","host":"db-1"}})"
                                             "\n",
                                             time_at(30)));
  }

  std::string fleet_ = sample("fleet/alerts.sql");
};

TEST_F(EditedFleet, ARestartWithAnotherTimeoutPagesNoHealthyHost) {
  start(fleet_);
  run_for(60);
  stop();
  pass(5min);
  edit_script("30s", "40s");
  start(fleet_);
  run_for(120);
  expect_one_alert();
}

TEST_F(EditedFleet, RenamedInputsAndANewColumnPageNobody) {
  options_.record = {path("recording")};
  start(fleet_);
  run_for(60);
  for (const auto& [from, to] :
       {std::pair("beats", "pulses"),
        {"30s", "40s"},
        {"rack STRING) FROM 'hosts", "rack STRING, role STRING) FROM 'hosts"},
        {"INPUT hosts", "INPUT machines"}}) {
    edit_script(from, to);
    if (fleet_.find("machines") != std::string::npos) edit_script("FROM hosts", "FROM machines");
    EXPECT_THAT(reload(fleet_), HasSubstr("\"outputs\""));
    run_for(from[0] == 'b' ? 10 : 120, "pulses");
  }
  expect_one_alert();
  EXPECT_EQ(replay(fleet_, "recording"), read("out.jsonl"));
}

TEST_F(EditedFleet, ARecordingThatIsTooShortResolvesNothing) {
  options_.record = {path("recording")};
  options_.record->limits.age = 40s;
  start(fleet_);
  run_for(120);
  stop();
  pass(100s);
  start(fleet_);
  run_for(5);
  edit_script("30s", "35s");
  reload(fleet_);
  run_for(120);
  expect_one_alert();
}

TEST_P(Reloading, AReplayGivesWhatTheServerWrote) {
  options_.record = {path("recording")};
  const auto rule = [](int threshold, std::string_view length) {
    std::string sql = busy(threshold, length);
    return sql.replace(sql.find(".csv"), 4, ".jsonl");
  };
  begin(rule(1, "1m"));
  for (int second = 1; second < 900; second += 1 + second % 23) {
    beat(second, std::string(1, static_cast<char>('a' + second % 3)));
    if (second % 7 == 0) change(rule(second % 4, second % 2 == 0 ? "1m" : "3m"));
  }
  change(rule(5, "4m"));
  go_to(2000);
  stop();
  EXPECT_GT(count_in(edges_in("out.jsonl"), "\n"), 6);
  EXPECT_EQ(replay(with_input(rule(5, "4m")), "recording"), read("out.jsonl"));
}

TEST_P(Reloading, AWebhookIsNeitherResolvedNorPagedAgain) {
  const ListeningSocket pager;
  const auto rule = [&](int threshold) {
    std::string sql = busy(threshold);
    return sql.replace(sql.find("out.csv"), 7, pager.url("/page"));
  };
  std::optional<Socket> caller;
  std::set<std::string> keys;
  // After a crash, a record may come again with its key.
  const auto next_page = [&] {
    for (;;) {
      try {
        if (!caller) caller = pager.accept();
        const HttpMessage page = caller->message();
        caller->send("HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n");
        if (keys.insert(page.fields.at("idempotency-key")).second) return page.body;
      } catch (const std::exception&) {
        if (!std::exchange(caller, std::nullopt)) throw;
      }
    }
  };
  begin(rule(1));
  for (const int second : {1, 2, 3}) beat(second, "a");
  go_to(10);
  EXPECT_THAT(next_page(), HasSubstr(R"("$edge":"start")"));
  change(rule(2));
  go_to(30);
  change("CREATE OUTPUT other TO 'other.csv' AS SELECT * FROM src;");
  EXPECT_THAT(next_page(), HasSubstr(fmt::format(R"("$edge":"end","start":"{}","end":"{})",
                                                 time_at(2), time_at(30).substr(0, 19))));
}

INSTANTIATE_TEST_SUITE_P(Ways, Reloading,
                         testing::Values(Way::live, Way::live_then_crash, Way::stop, Way::crash));

std::string points(std::string_view input, std::string_view select) {
  return fmt::format(
      "CREATE INPUT src {} FROM 'tcp://:0' WITH (unit = 'ticks', {});\n"
      "CREATE OUTPUT out TO 'tcp://:0' WITH (shape = 'point') AS {};",
      input.substr(0, input.find(')') + 1), input.substr(input.find(')') + 1), select);
}

TEST_F(Served, AReloadKeepsConnectionsAndHalfALineAndReadsANewColumn) {
  start(points("(v INT) delay = 0", "SELECT v FROM src"));
  Socket sender = connect("src");
  Socket subscriber = subscribe("out");
  sender.send_and_sync("{\"time\":1,\"v\":1,\"w\":10}\n");
  sender.send(R"({"time":2,"v":2,)");
  reload(points("(w INT, v INT) delay = 0", "SELECT v + w AS v FROM src"));
  sender.send_and_sync("\"w\":20}\n");
  EXPECT_EQ(subscriber.line(), R"({"time":1,"v":1})");
  EXPECT_EQ(subscriber.line(), R"({"time":2,"v":22})");
}

TEST_F(Served, AReloadKeepsTheHeaderOfAConnection) {
  start(points("(v INT) format = 'csv'", "SELECT v FROM src"));
  Socket sender = connect("src");
  Socket subscriber = subscribe("out");
  sender.send("time,w,v\n1,10,1\n");
  EXPECT_EQ(subscriber.line(), R"({"time":1,"v":1})");
  reload(points("(v INT, w INT) format = 'csv'", "SELECT v + w AS v FROM src"));
  sender.send("2,20,2\n");
  EXPECT_EQ(subscriber.line(), R"({"time":2,"v":22})");
}

TEST_F(Served, AScriptWithAMistakeChangesNothing) {
  const std::string input = "CREATE INPUT src (v INT) WITH (unit = 'ticks');\n";
  const std::string output = "CREATE OUTPUT out TO 'out.csv' WITH (shape = 'point') AS ";
  const std::string good = input + output + "SELECT v FROM src;";
  const ListeningSocket taken;
  start(good);
  const std::vector<std::pair<std::string, std::string>> mistakes = {
      {input + output + "SELECT w FROM src;", "query:2:65"},
      {input + output + "SELECT v, v AS w FROM src;", "header"},
      {good + "CREATE OUTPUT o TO 'no/such/folder.csv' AS SELECT v FROM src;", "no/such/folder"},
      {good + "CREATE INPUT t FROM 'missing.csv'; CREATE OUTPUT o AS SELECT * FROM t;", "missing"},
      {good + fmt::format("CREATE INPUT t (v INT) FROM 'tcp{}';", taken.url("").substr(4)), "use"},
  };
  std::string expected = "time,v\n";
  for (std::size_t i = 0; i < mistakes.size(); ++i) {
    EXPECT_THAT(reload(mistakes[i].first, "/error"), HasSubstr(mistakes[i].second));
    EXPECT_THAT(log(), HasSubstr(mistakes[i].second));
    request("POST /inputs/src", fmt::format(R"({{"time":{0},"v":{0}}})", i));
    expected += fmt::format("{0},{0}\n", i);
  }
  EXPECT_EQ(status("/reloads/refused"), "5");
  EXPECT_EQ(reload(good, "/unchanged"), "true");
  stop();
  EXPECT_EQ(read("out.csv"), expected);
}

TEST_F(Served, OnChangeRefuseRefusesAReloadToo) {
  options_.on_change = serve::OnChange::refuse;
  start(points("(v INT) delay = 0", "SELECT v FROM src"));
  EXPECT_THAT(reload(points("(v INT) delay = 0", "SELECT v FROM src WHERE v > 1"), "/error"),
              HasSubstr("--on-change keep"));
}

TEST_F(Served, AViewGivesTheRowsThatAreLiveNow) {
  start(R"(CREATE INPUT src (host STRING) WITH (unit = 'ticks', delay = 0);
    CREATE VIEW counts AS SELECT host, count(*) AS n FROM lasting(src, 10) GROUP BY host;
    CREATE OUTPUT busy AS SELECT host FROM counts WHERE n > 1;)");
  request("POST /inputs/src", R"([{"time":1,"host":"gone"}, {"time":12,"host":"a"},
    {"time":13,"host":"a"}, {"time":14,"host":"b"}, {"$cti":15}])");
  const std::string counts = request("GET /views/counts").body;
  EXPECT_THAT(counts, HasSubstr(R"("cti":15,"count":2,)"));
  EXPECT_THAT(counts, HasSubstr(R"("host":"a","n":2})"));
  EXPECT_THAT(counts, HasSubstr(R"("host":"b","n":1})"));
  EXPECT_EQ(count_in(request("GET /views/counts?limit=1").body, "host"), 1);
  EXPECT_THAT(request("GET /views/busy").body, HasSubstr(R"("count":1,)"));
  EXPECT_THAT(request("GET /views/count").body, HasSubstr("did you mean `counts`"));
}

}  // namespace
}  // namespace whilst::test
