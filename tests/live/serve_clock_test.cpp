// What a server does as time passes: alarms, reloaded files and stalls.

#include <fmt/core.h>

#include "tests/live/alert_lines.hpp"
#include "tests/live/served.hpp"
#include "tests/support/errors.hpp"

namespace whilst::test {
namespace {

using testing::HasSubstr;
using testing::Not;

/// The hosts of samples/fleet report every ten seconds. web-2 is down from 60 s to 120 s, db-1's
/// clock may be fast, spare-1 is in maintenance, and after 200 s nobody reports.
class Fleet : public Served {
 protected:
  std::string alerts(std::string_view beat_options, int clock_error) {
    std::string script = sample("fleet/alerts.sql");
    const auto replace = [&](std::string_view part, std::string_view with) {
      script.replace(script.find(part), part.size(), with);
    };
    replace("time = arrival()", beat_options);
    replace("OUTPUT alerts", "OUTPUT alerts TO 'alerts.csv' WITH (sorted = false)");
    for (const std::string file : {"hosts.csv", "maintenance.csv"})
      write(file, sample("fleet/" + file));
    start(script, {{"beats", "tcp://127.0.0.1:0"}});

    std::map<std::string, Socket> senders;
    for (const char* host : {"db-1", "web-1", "web-2"}) senders.emplace(host, connect("beats"));
    for (int second = 0; second < 300; ++second, pass(1s)) {
      for (auto& [host, sender] : senders) {
        const bool is_down = second > 200 || (host == "web-2" && second > 60 && second < 120);
        if (is_down || second % 10 != 0) continue;
        sender.send_and_sync(fmt::format(R"({{"time":"{}","host":"{}"}})",
                                         time_at(second + (host == "db-1" ? clock_error : 0)),
                                         host));
      }
    }
    late_ = status("/inputs/beats/late");
    // Arrivals at one reading of the clock are a nanosecond apart.
    return shell(
        "tail -n +2 alerts.csv | sed 's/[.]00000000.Z/Z/g' | LC_ALL=C sort -t, -k2,2 -k4 -s");
  }

  std::string late_;
};

TEST_F(Fleet, TheSampleRaisesExactlyTheRightAlerts) {
  EXPECT_EQ(alerts("time = arrival()", 3600), opens(90, "web-2") + closes(90, 120, "web-2") +
                                                  opens(230, "db-1") + opens(230, "web-1") +
                                                  opens(230, "web-2"));
}

TEST_F(Fleet, OnTheSendersOwnTimesTheAlertsAreTheSame) {
  EXPECT_EQ(alerts("delay = 2s, idle = 15s", 0), opens(90, "web-2") + closes(90, 120, "web-2") +
                                                     opens(230, "db-1") + opens(230, "web-1") +
                                                     opens(230, "web-2"));
}

TEST_F(Fleet, AFastClockChangesOnlyItsOwnHostsAlerts) {
  EXPECT_EQ(alerts("delay = 2s, idle = 15s", 3600), opens(30, "db-1") + opens(90, "web-2") +
                                                        closes(90, 120, "web-2") +
                                                        opens(230, "web-1") + opens(230, "web-2"));
  EXPECT_EQ(late_, "0");
}

TEST_F(Served, AShutdownRaisesNoAlarm) {
  write("hosts.csv", "host\na\n");
  start(R"(CREATE INPUT hosts FROM 'hosts.csv' WITH (shape = 'table');
           CREATE INPUT beats (host STRING) FROM 'tcp://:0' WITH (time = arrival());
           CREATE OUTPUT out TO 'out.csv' AS SELECT host FROM hosts CROSS JOIN observed()
             ANTI JOIN lasting(beats, 30s) USING (host);)");
  connect("beats").send_and_sync(R"({"host":"a"})");
  await([&] { return status("/inputs/hosts/ended") == "true"; });
  pass(29s);
  stop();
  EXPECT_EQ(read("out.csv"), kHeader);
}

TEST_F(Served, AFileOutputGrowsAcrossRestartsUnderOneHeader) {
  const auto script = [](std::string_view column) {
    return fmt::format(R"(CREATE INPUT src (v INT) WITH (unit = 'ticks');
      CREATE OUTPUT out TO 'out.csv' WITH (shape = 'point') AS SELECT v AS {} FROM src;)",
                       column);
  };
  for (const char* record : {R"({"time":1,"v":1})", R"({"time":2,"v":2})"}) {
    start(script("v"));
    request("POST /inputs/src", record);
    stop();
  }
  EXPECT_THAT([&] { start(script("w")); }, throws<RunError>("its header is not this output's"));
  EXPECT_EQ(read("out.csv"), "time,v\n1,1\n2,2\n");
}

class Reload : public Served {
 protected:
  void start_on(std::string_view text) {
    write("list.csv", text);
    start(R"(CREATE INPUT list (host STRING) FROM 'list.csv' WITH (reload = 10s);
             CREATE OUTPUT out TO 'out.csv' AS SELECT host FROM list;)");
  }
  /// The file is read after one period, and its edges are out a moment later.
  std::string after_period() {
    pass(9s);
    pass(1s);
    return read("out.csv");
  }
  std::string after_writing(std::string_view text) {
    write("list.csv", text);
    after_period();
    pass(1s);
    return read("out.csv");
  }
};

TEST_F(Reload, RowsStartWhenTheyAreSeenAndEndWhenTheyAreGone) {
  start_on("host\na\nb\nb\n");
  const std::string first = kHeader + opens(0, "a") + opens(0, "b") + opens(0, "b");
  EXPECT_EQ(after_period(), first);
  EXPECT_EQ(after_writing("note,host\nx,c\ny,b\nz,a\n"),
            first + closes(0, 20, "b") + opens(20, "c"));
  EXPECT_EQ(status("/inputs/list/file/reloads"), "1");
}

TEST_F(Reload, RowsWithTimesEnterWhenTheyAreDue) {
  const auto row = [](int start, int end, std::string_view host) {
    return fmt::format("{},{},{}\n", time_at(start), time_at(end), host);
  };
  start_on("start,end,host\n2025-01-01,2025-01-02,past\n" + row(3, 5, "soon") +
           row(15, 99, "cancelled"));
  after_writing("start,end,host\n" + row(1, 15, "backdated") + row(3, 5, "soon"));
  EXPECT_EQ(after_period(), kHeader + opens(3, "soon") + closes(3, 5, "soon") +
                                opens(10, "backdated") + closes(10, 15, "backdated"));
}

TEST_F(Reload, RowsThatAreOverWhenSeenAreCountedAndLogged) {
  const std::string first = "time,host\n2025-12-31T23:59:00Z,a\n";
  start_on(first);
  EXPECT_EQ(status("/inputs/list/file/expired"), "1");
  EXPECT_EQ(after_writing(first + time_at(1) + ",b\n" + time_at(2) + ",c\n"), kHeader);
  EXPECT_EQ(status("/inputs/list/file/expired"), "3");
  EXPECT_THAT(log(), HasSubstr("left out 2 rows whose time was over"));
}

TEST_F(Reload, AFileThatCannotBeReadWholeChangesNothing) {
  start_on("host,rack\na,1\n");
  const std::string first = after_period();
  for (const char* text :
       {"", "name,rack\nb,1\n", "host,rack\nb,1\n\"c", "host,rack\nb,1\nc,2,3,4\n"})
    EXPECT_EQ(after_writing(text), first) << text;
  std::filesystem::remove(path("list.csv"));
  after_period();
  EXPECT_EQ(after_period(), first);
  EXPECT_EQ(count_in(log(), "it keeps its rows, since"), 5) << log();
  EXPECT_THAT(after_writing("host,rack\n"), HasSubstr("\nend,"));
  EXPECT_THAT(log(), HasSubstr("its file can be read again"));
}

class Stall : public Served {
 protected:
  void start_join(std::string_view right_options) {
    start(fmt::format(R"(CREATE INPUT l (v INT) WITH (time = arrival());
                         CREATE INPUT r (v INT) WITH ({});
                         CREATE OUTPUT out TO 'out.csv' AS SELECT v FROM l ANTI JOIN r USING (v);)",
                      right_options));
    request("POST /inputs/l", R"({"v":1})");
    pass(0s);
  }
};

TEST_F(Stall, TheLogNamesTheInputAndTheOptionOnce) {
  start_join("delay = 1s");
  pass(2s);
  EXPECT_EQ(status("/outputs/out/waiting_for"), R"(["r"])");
  EXPECT_EQ(status("/outputs/out/stalled"), "false");
  for (int second = 0; second < 20; ++second) pass(1s);
  EXPECT_EQ(status("/outputs/out/stalled"), "true");
  EXPECT_EQ(count_in(log(), "has been waiting"), 1);
  EXPECT_THAT(log(), HasSubstr("output `out` has been waiting 3s for input `r`, which has no CTI "
                               "yet: `idle = 30s` (--with r.idle=30s)"));
  request("POST /inputs/r", R"({"time":"2026-01-01T00:00:20Z","v":1})");
  EXPECT_EQ(status("/outputs/out/stalled"), "false");
}

TEST_F(Stall, AWindowThatIsFillingIsNone) {
  start(R"(CREATE INPUT r (v INT) WITH (delay = 1s);
           CREATE OUTPUT out TO 'out.csv' AS SELECT count(*) AS n FROM r GROUP BY TUMBLE(1m);)");
  // The sender reports every two seconds, then every five, and then stops.
  for (int second = 0; second < 100; ++second, pass(1s)) {
    if (second % (second < 20 ? 2 : 5) == 0)
      request("POST /inputs/r", fmt::format(R"({{"time":"{}","v":1}})", time_at(second)));
    ASSERT_EQ(status("/problems"), "[]") << second;
  }
  EXPECT_THAT(log(), Not(HasSubstr("has been waiting")));
  pass(10s);
  EXPECT_EQ(status("/healthy"), "false");
  EXPECT_THAT(status("/problems/0/reason"), HasSubstr("waiting for input `r`"));
}

TEST_F(Stall, AWaitThatIdleWillEndIsNone) {
  start_join("delay = 1s, idle = 10s");
  for (int second = 0; second < 20; ++second) pass(1s);
  EXPECT_THAT(log(), Not(HasSubstr("has been waiting")));
  EXPECT_THAT(read("out.csv"), HasSubstr("\nend,"));
}

}  // namespace
}  // namespace whilst::test
