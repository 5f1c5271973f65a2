// What a server with a state folder does across stops and crashes.

#include <fmt/core.h>

#include "tests/live/alert_lines.hpp"
#include "tests/live/restart.hpp"
#include "tests/live/served.hpp"
#include "tests/support/errors.hpp"

namespace whilst::test {
namespace {

using testing::HasSubstr;
using testing::Not;

TEST_P(Restart, AnOpenEventStaysOpenAndIsEndedOnce) {
  const std::string script = R"(CREATE INPUT src (v INT) WITH (unit = 'ticks', delay = 0);
    CREATE OUTPUT out TO 'out.csv' AS SELECT DISTINCT v FROM src;)";
  start(script);
  post(R"({"$edge":"start","start":1,"v":7,"$id":"a"})"
       "\n"
       R"({"$cti":5})");
  end_run();
  start(script);
  EXPECT_EQ(status("/inputs/src/events"), "1");
  post(R"({"$edge":"end","end":8,"$id":"a"})"
       "\n"
       R"({"$cti":9})");
  end_run();
  start(script);
  stop();
  EXPECT_EQ(read("out.csv"), "$edge,start,end,v\nstart,1,,7\nend,1,8,7\n");
}

TEST_P(Restart, SendersGetTimeToFlushSoThatNoAlarmIsFalse) {
  write("hosts.csv", "host\na\nb\n");
  const std::string script = R"(
    CREATE INPUT hosts FROM 'hosts.csv' WITH (shape = 'table', reload = 10s);
    CREATE INPUT src (host STRING) WITH (delay = 2s, idle = 15s);
    CREATE OUTPUT out TO 'out.csv' AS
      SELECT host FROM hosts ANTI JOIN lasting(src, 30s) USING (host);)";
  start(script);
  for (const char* host : {"a", "b"}) beat(0, host);
  pass(1s);
  end_run();
  pass(99s);
  start(script);
  for (const char* host : {"a", "b"}) {
    for (int second = 20; second <= (host[0] == 'a' ? 100 : 60); second += 20) beat(second, host);
    pass(8s);
  }
  EXPECT_EQ(read("out.csv"), kHeader);
  pass(1s);
  EXPECT_EQ(read("out.csv"), kHeader + opens(90, "b"));
  EXPECT_EQ(status("/inputs/src/late"), "0");
}

TEST_P(Restart, AReloadedFileIsComparedWithTheRowsThatWereTaken) {
  const auto rows = [](std::string_view first) {
    return fmt::format("start,end,host\n{0},,stays\n{0},,{1}\n{0},{2},lapses\n{2},{3},between\n",
                       time_at(0), first, time_at(20), time_at(30));
  };
  const std::string script = R"(CREATE INPUT src (v INT);
    CREATE INPUT list (host STRING) FROM 'list.csv' WITH (reload = 10s);
    CREATE OUTPUT out TO 'out.csv' WITH (sorted = true, shape = 'interval') AS
      SELECT host FROM list WHERE host <> 'stays' OR start_time() > '2026-01-01';
    CREATE OUTPUT sent TO 'sent.csv' AS SELECT * FROM src;)";
  write("list.csv", rows("goes"));
  options_.checkpoint_period = 0s;
  start(script);
  pass(5s);
  await_checkpoint();
  end_run();
  pass(45s);
  write("list.csv", rows("comes"));
  start(script);
  pass(1s);
  write("list.csv", "start,end,host\n");
  pass(9s);
  pass(1s);
  const auto row = [](int start, int end, std::string_view host) {
    return fmt::format("{},{},{}\n", time_at(start), time_at(end), host);
  };
  EXPECT_EQ(read("out.csv"), "start,end,host\n" + row(0, 20, "lapses") + row(0, 50, "goes") +
                                 row(20, 30, "between") + row(50, 60, "comes"));
}

TEST_P(Restart, AFileAndItsRejectsAreTakenOnce) {
  write("once.csv", "time,v\n1,1\n2,x\n3,3\n");
  options_.rejects = {path("rejects.jsonl"), Location::of_argument("--rejects", "")};
  const std::string script = R"(CREATE INPUT src (v INT) WITH (unit = 'ticks');
    CREATE INPUT once (v INT) FROM 'once.csv';
    CREATE OUTPUT out TO 'out.csv' WITH (shape = 'point') AS
      SELECT v FROM once UNION ALL SELECT v FROM src;)";
  start(script);
  await([&] { return status("/inputs/once/ended") == "true"; });
  end_run();
  start(script);
  stop();
  EXPECT_EQ(read("out.csv"), "time,v\n1,1\n3,3\n");
  EXPECT_EQ(count_in(read("rejects.jsonl"), "\n"), 1);
  EXPECT_THAT(log(), HasSubstr("was read to its end by an earlier run"));
}

TEST_P(Restart, EachProducersProgressIsRecoveredAndThenForgotten) {
  const std::string script = R"(
    CREATE INPUT src (v INT) FROM 'tcp://:0' WITH (unit = 'ticks', delay = 0, progress = 'per_producer');
    CREATE OUTPUT out TO 'out.csv' WITH (shape = 'point') AS SELECT DISTINCT v FROM src;)";
  start(script);
  Socket slow = connect("src");
  Socket fast = connect("src");
  slow.send_and_sync(R"({"time":1,"v":1})");
  fast.send_and_sync(R"({"time":50,"v":50})");
  if (GetParam() == Ending::crash_after_checkpoint) await_checkpoint();
  slow.send_and_sync(R"({"time":2,"v":2})");
  GetParam() == Ending::stop ? (void)stop() : crash();
  start(script);
  connect("src").send_and_sync(R"({"$cti":60})");
  EXPECT_EQ(read("out.csv"), "time,v\n1,1\n2,2\n50,50\n");
}

TEST_P(Restart, AnotherQueryIsRefusedUnlessItIsToReset) {
  const auto script = [](int least) {
    return fmt::format(R"(CREATE INPUT src (host STRING) WITH (delay = 0s);
      CREATE OUTPUT a TO 'out.csv' AS SELECT host FROM src WHERE length(host) > {0};
      CREATE OUTPUT b TO 'out.jsonl' WITH (time_format = 'ms') AS SELECT host FROM src;)",
                       least);
  };
  start(script(0));
  pass(10s);
  post(R"({"start":"2026-01-01T00:00:01Z","end":"2026-01-01T00:00:02Z","host":"over"})"
       "\n"
       R"({"$edge":"start","start":"2026-01-01T00:00:03Z","host":"a,\n\"b"})");
  end_run();
  const std::string before = read("out.csv");
  options_.on_change = serve::OnChange::refuse;
  EXPECT_THAT([&] { start(script(1)); }, throws<QueryError>("--on-change reset"));
  EXPECT_EQ(read("out.csv"), before);

  options_.on_change = serve::OnChange::reset;
  pass(10s);
  start(script(1));
  EXPECT_EQ(status("/inputs/src/events"), "0");
  EXPECT_EQ(read("out.csv"), before + closes(3, 20, "\"a,\n\"\"b\""));
  EXPECT_THAT(read("out.jsonl"),
              testing::EndsWith(
                  R"({"$edge":"end","start":1767225603000,"end":1767225620000,"host":"a,\n\"b"})"
                  "\n"));
  beat(20, "new");
  end_run();
  start(script(1));
  EXPECT_EQ(status("/inputs/src/events"), "1");
  EXPECT_EQ(count_in(read("out.jsonl"), R"("$edge":"end")"), 2);
}

TEST_P(Restart, AWebhooksBacklogWaitsOnDiskAndKeepsItsKeys) {
  const ListeningSocket pager;
  const std::string script = fmt::format(R"(CREATE INPUT src (v INT) WITH (unit = 'ticks');
    CREATE OUTPUT out TO '{}' WITH (shape = 'point', queue_limit = '2K') AS SELECT v FROM src;)",
                                         pager.url("/"));
  const auto record = [](int i) { return fmt::format(R"({{"time":1,"v":{}}})", i % 50); };
  start(script);
  std::string lines;
  for (int i = 0; i < 100; ++i) lines += record(i) + '\n';
  post(lines);
  Socket unanswered = pager.accept();
  const std::string first_key = unanswered.message().fields["idempotency-key"];
  EXPECT_THAT(shell("ls state"), HasSubstr("posts-"));
  end_run();

  start(script);
  Socket call = pager.accept();
  std::set<std::string> keys;
  for (int i = 0; i < 100; ++i) {
    HttpMessage message = call.message();
    call.send("HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n");
    ASSERT_EQ(message.body, record(i));
    keys.insert(message.fields["idempotency-key"]);
  }
  EXPECT_EQ(keys.size(), 100);
  EXPECT_TRUE(keys.contains(first_key));
  stop();
  EXPECT_THAT(shell("ls state"), Not(HasSubstr("posts-")));
  start(script);
  EXPECT_EQ(status("/outputs/out/webhook/queued"), "0");
}

TEST_P(Restart, AResetEndsWhatAWebhookWasToldIsOpen) {
  const ListeningSocket pager;
  const auto script = [&](int added) {
    return fmt::format(R"(CREATE INPUT src (v INT) WITH (unit = 'ticks');
      CREATE OUTPUT out TO '{}' AS SELECT v + {} AS v FROM src;)",
                       pager.url("/"), added);
  };
  const auto answer = [](Socket& call) {
    const HttpMessage message = call.message();
    call.send("HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n");
    return message.body;
  };
  start(script(1));
  post(R"({"$edge":"start","start":4,"v":1})");
  Socket call = pager.accept();
  const std::string opening = answer(call);
  await([&] { return status("/outputs/out/webhook/delivered") == "1"; });
  end_run();
  options_.on_change = serve::OnChange::reset;
  start(script(2));
  call = pager.accept();
  if (GetParam() == Ending::crash) {
    EXPECT_EQ(answer(call), opening);
  }
  EXPECT_EQ(answer(call), R"({"$edge":"end","start":4,"end":5,"v":2})");
}

INSTANTIATE_TEST_SUITE_P(After, Restart,
                         testing::Values(Ending::stop, Ending::crash,
                                         Ending::crash_after_checkpoint));

class State : public Served {
 protected:
  State() { options_.state = path("state"); }

  static std::string script(std::string_view options = "") {
    return fmt::format(R"(CREATE INPUT src (v INT) FROM 'tcp://:0' WITH (unit = 'ticks' {});
      CREATE OUTPUT out TO 'out.csv' WITH (shape = 'point') AS SELECT v FROM src;)",
                       options);
  }
};

TEST_F(State, ARecordThatStopsTheServerDoesNotStopTheNextOne) {
  start(script(", on_error = 'fail'"));
  Socket sender = connect("src");
  sender.send_and_sync(R"({"time":1,"v":1})");
  sender.send("{\"time\":2,\"v\":\"x\"}\n{\"$sync\":2}\n");
  EXPECT_THAT([&] { stop(); }, throws<RejectError>("`v`"));
  EXPECT_EQ(sender.rest(), "");
  start(script(", on_error = 'fail'"));
  stop();
  EXPECT_EQ(read("out.csv"), "time,v\n1,1\n");
}

TEST_F(State, AFileThatIsNotTheOneOfTheCheckpointIsNotCut) {
  start(script());
  connect("src").send_and_sync(R"({"time":1,"v":1})");
  await_checkpoint();
  connect("src").send_and_sync(R"({"time":2,"v":2})");
  crash();
  write("out.csv", "time,v\n7,7\n8,8\n9,9\n");
  start(script());
  stop();
  EXPECT_EQ(read("out.csv"), "time,v\n7,7\n8,8\n9,9\n2,2\n");
  EXPECT_THAT(log(), HasSubstr("has been rotated or replaced"));
}

TEST_F(State, WhatIsAddedToAFileAfterAStopStays) {
  start(script());
  stop();
  write("out.csv", "time,v\n7,7\n");
  for (int run = 0; run < 2; ++run) {
    start(script());
    crash();
  }
  EXPECT_EQ(read("out.csv"), "time,v\n7,7\n");
}

TEST_F(State, ASecondServerMayNotWriteToItsFile) {
  start(script());
  write("q.sql", script());
  EXPECT_THAT(shell("timeout 20 whilst serve q.sql"),
              HasSubstr("out.csv: a server is writing to it"));
}

TEST_F(State, ARefusedStartCutsNoFileAndATailWithNoCauseIsKept) {
  start(script());
  connect("src").send_and_sync(R"({"time":1,"v":1})");
  crash();
  write("out.csv", "time,v\n1,1\n7,7\n");
  write("q.sql", script());
  EXPECT_THAT(shell("timeout 20 whilst serve q.sql --state state --with out.delimiter=';'"),
              HasSubstr("its header is not"));
  EXPECT_EQ(read("out.csv"), "time,v\n1,1\n7,7\n");
  start(script());
  EXPECT_THAT(log(), HasSubstr("out.csv.cut-1 now holds"));
  EXPECT_EQ(read("out.csv"), "time,v\n1,1\n");
  EXPECT_EQ(read("out.csv.cut-1"), "7,7\n");
}

TEST_F(State, ATailThatIsWrittenAgainIsNotKept) {
  start(script());
  connect("src").send_and_sync("{\"time\":1,\"v\":1}\n{\"time\":1,\"v\":2}\n{\"time\":2,\"v\":3}");
  crash();
  write("out.csv", "time,v\n1,2\n1,1\n2,");
  start(script());
  EXPECT_EQ(shell("cat out.csv*"), "time,v\n1,1\n1,2\n2,3\n");
}

TEST_F(State, ARotatedFileIsBegunAnewAndTheNextStartTakesItUp) {
  const auto send = [&](int value) {
    connect("src").send_and_sync(fmt::format(R"({{"time":{0},"v":{0}}})", value));
  };
  int value = 0;
  start(script());
  for (const char* rotate :
       {"mv out.csv old", "mv out.csv old; touch out.csv", "cp out.csv old; truncate -s 0 out.csv",
        "cp out.csv old; rm out.csv"}) {
    send(++value);
    const std::string before = read("out.csv");
    shell(rotate);
    send(++value);
    const std::string after = fmt::format("time,v\n{0},{0}\n", value);
    EXPECT_EQ(read("out.csv"), after) << rotate;
    stop();
    start(script());
    EXPECT_EQ(read("out.csv"), after) << rotate;
    EXPECT_EQ(read("old"), before) << rotate;
  }
}

TEST_F(State, AResetClearsACtiThatIsFarAheadOfTheClock) {
  const std::string query = R"(CREATE INPUT src (v INT) WITH (delay = 1s);
    CREATE OUTPUT out TO 'out.csv' WITH (shape = 'point') AS SELECT v FROM src;)";
  const auto post = [&] {
    return request("POST /inputs/src", R"({"time":"2026-01-01T00:00:00Z","v":1})").status();
  };
  pass(48h);
  start(query);
  request("POST /inputs/src", R"({"$cti":"2026-01-03T00:00:00Z"})");
  stop();
  pass(-48h);
  start(query);
  EXPECT_THAT(log(), HasSubstr("its saved CTI is far ahead of the clock"));
  EXPECT_EQ(post(), 400);
  stop();
  options_.on_change = serve::OnChange::reset;
  start(query);
  EXPECT_EQ(post(), 200);
  stop();
  start(query);
  EXPECT_EQ(status("/inputs/src/events"), "1");
}

TEST_F(State, IsNotMistakenForARecording) {
  start(script());
  stop();
  options_.record = {path("state")};
  options_.state.reset();
  EXPECT_THAT([&] { start(script()); }, throws<QueryError>("it holds a server's state"));
}

TEST_F(State, TheLogIsTrimmedAtEachCheckpoint) {
  start(script());
  for (int i = 0; i < 3; ++i) await_checkpoint();
  EXPECT_EQ(shell("ls state"), "checkpoint\nlog-0000000004\n");
}

TEST_F(State, InputsMayBeDeclaredInAnotherOrder) {
  const std::string other = "CREATE INPUT other (w STRING);";
  start(script() + other);
  connect("src").send_and_sync(R"({"time":1,"v":1})");
  crash();
  start(other + script());
  connect("src").send_and_sync(R"({"time":2,"v":2})");
  crash();
  start(script());
  stop();
  EXPECT_EQ(read("out.csv"), "time,v\n1,1\n2,2\n");
}

}  // namespace
}  // namespace whilst::test
