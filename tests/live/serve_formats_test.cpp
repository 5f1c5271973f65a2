// Formats other than JSON Lines from senders, and who may send them.

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "tests/live/served.hpp"
#include "tests/support/errors.hpp"

namespace whilst::test {
namespace {

using testing::HasSubstr;

class Syslog : public Served {
 protected:
  void listen(std::string_view place, std::string_view options = "") {
    start(fmt::format(
        "CREATE INPUT logs FROM '{}' WITH (format = 'syslog'{});"
        "CREATE OUTPUT out TO 'out.csv' WITH (shape = 'point') AS "
        "SELECT app, pid, facility, severity, message, data->'job@1'->>'k' AS k FROM logs;",
        place, options));
  }
  /// Without their times.
  std::string rows(int count) {
    await([&] { return status("/inputs/logs/events") == std::to_string(count); });
    return shell("tail -n +2 out.csv | sed 's/^2026[^,]*,//'");
  }
};

TEST_F(Syslog, LoggerIsUnderstoodOverEachTransport) {
  const std::vector<std::pair<std::string, std::string>> ways = {
      {"udp://:0", "-d -n 127.0.0.1 -P {}"},
      {"tcp://:0", "-T -n 127.0.0.1 -P {}"},
      {"tcp://:0", "-T --octet-count -n 127.0.0.1 -P {}"},
      {"unixgram://log.sock", "-d -u log.sock"},
      {"unix://log.sock", "-T -u log.sock"}};
  for (const auto& [place, flags] : ways) {
    shell("rm -f out.csv");
    listen(place);
    const std::string logger = "logger -t backup --id=7 -p local3.err " +
                               fmt::format(fmt::runtime(flags), address("logs").port);
    EXPECT_EQ(shell(logger + " --rfc3164 'disk: 91% [full]'"), "");
    rows(1);
    EXPECT_EQ(shell(logger + R"( --rfc5424 --sd-id job@1 --sd-param 'k="a\]b"' é)"), "");
    EXPECT_EQ(rows(2), "backup,7,local3,err,disk: 91% [full],\nbackup,7,local3,err,é,a]b\n")
        << flags;
    stop();
  }
}

TEST_F(Syslog, RsyslogForwardsInEachOfItsWays) {
  for (
      const std::string way :
      {R"(protocol="udp")", R"(protocol="tcp")",
       R"(protocol="tcp" TCP_Framing="octet-counted" template="RSYSLOG_SyslogProtocol23Format")"}) {
    shell("rm -f out.csv");
    listen(count_in(way, "udp") > 0 ? "udp://:0" : "tcp://:0");
    write("rsyslog.conf", fmt::format(R"conf(module(load="imuxsock" SysSock.Name="{}")
        local0.* action(type="omfwd" target="127.0.0.1" port="{}" {}))conf",
                                      path("log.sock"), address("logs").port, way));
    shell("root=" WHILST_UNPACKED_DIR R"(/rsyslog/usr
          $root/sbin/rsyslogd -n -M $root/lib/*/rsyslog -f rsyslog.conf -i $PWD/pid &
          for _ in $(seq 1000); do [ -S log.sock ] && break; sleep 0.01; done
          logger -u log.sock -t web --id=$$ -p local0.warning 'slow request'
          for _ in $(seq 1000); do grep -qs slow out.csv && break; sleep 0.01; done
          kill $!; wait)");
    EXPECT_THAT(rows(1), testing::MatchesRegex("web,[0-9]+,local0,warning,slow request,\n")) << way;
    stop();
  }
}

TEST_F(Syslog, ACountedMessageMayHoldLinesAndBadBytesAndComeInPieces) {
  listen("tcp://:0");
  const Socket sender = connect("logs");
  for (const char c : std::string("11 <11>a: x\n\xFF!8 <12>b: y")) sender.send({&c, 1});
  EXPECT_EQ(rows(2), "a,,user,err,\"x\n\uFFFD!\",\nb,,user,warning,y,\n");
}

TEST_F(Syslog, AMessageThatEndsInANulMayHoldLines) {
  listen("tcp://:0");
  using namespace std::string_view_literals;
  const Socket sender = connect("logs");
  sender.send("<11>a: boom\nKeyError: 1\0<12>b: x\n<12>c: y\0"sv);
  EXPECT_EQ(rows(3),
            "a,,user,err,\"boom\nKeyError: 1\",\nb,,user,warning,x,\nc,,user,warning,y,\n");
}

TEST_F(Syslog, ADatagramIsOneMessage) {
  listen("udp://:0");
  connect("logs").send(std::string("<11>Traceback\n  here\0", 21));
  EXPECT_EQ(rows(1), ",,user,err,\"Traceback\n  here\",\n");
}

TEST_F(Syslog, ItIsTimedByArrivalUnlessTheScriptSaysHowTimeMoves) {
  const std::string message = "<11>1 2025-12-31T23:59:58Z h a - - - x";
  listen("udp://:0");
  connect("logs").send(message);
  rows(1);
  listen("udp://:0", ", delay = 5s");
  connect("logs").send(message);
  rows(1);
  EXPECT_EQ(shell("cut -c1-19 out.csv | tail -n 2"), "2026-01-01T00:00:00\n2025-12-31T23:59:58\n");
}

TEST_F(Syslog, BeyondThisMachineATokenDoesNotOpenIt) {
  options_.access.token = "secret";
  EXPECT_THAT([&] { listen("udp://0.0.0.0:0"); }, throws<QueryError>("allow = "));
  listen("tcp://:0");
  connect("logs").send("<11>a: x\n");
  EXPECT_EQ(rows(1), "a,,user,err,x,\n");
}

TEST_F(Syslog, OnlyThoseThatAreAllowedMaySend) {
  for (const std::string place : {"udp://:0", "tcp://:0"}) {
    listen(place, ", allow = '10.0.0.0/8, 127.0.0.2, fd00::/8'");
    const std::size_t refusals = count_in(log(), "not in the input's `allow`");
    connect("logs").send("<11>a: refused\n");
    await([&] { return count_in(log(), "not in the input's `allow`") > refusals; });
    listen(place, ", allow = '127.0.0.0/31'");
    connect("logs").send("<11>a: taken\n");
    EXPECT_THAT(rows(1), testing::Not(HasSubstr("refused")));
  }
  EXPECT_THAT([&] { listen("udp://:0", ", allow = '10.0.0.0/33'"); },
              throws<QueryError>("neither an IP address nor a range"));
}

class SentText : public Served {
 protected:
  void listen(std::string_view declaration) {
    start(
        fmt::format("CREATE INPUT src {}; CREATE OUTPUT out TO 'out.csv' WITH (shape = 'point') "
                    "AS SELECT v FROM src;",
                    declaration));
  }
  void await_rows(const std::string& rows) {
    await([&] { return read("out.csv") == "time,v\n" + rows; });
  }
};

TEST_F(SentText, EachConnectionAndRequestOfCsvHasItsOwnHeader) {
  listen("(v INT) FROM 'tcp://:0' WITH (format = 'csv', unit = 'ticks')");
  const Socket sender = connect("src");
  sender.send("time,note,v\r\n1,\"a\r\nb\",1\r\n");
  await_rows("1,1\n");
  EXPECT_EQ(request("POST /inputs/src", "v;time\n2;2").status(), 200);
  sender.send("3,,3\r\n");
  await_rows("1,1\n2,2\n3,3\n");
}

TEST_F(SentText, RowsWhereAHeaderShouldBeAreBadRecords) {
  listen("(v INT) WITH (format = 'csv', unit = 'ticks')");
  EXPECT_EQ(request("POST /inputs/src", "1,1\n").status(), 400);
  EXPECT_EQ(request("POST /inputs/src", R"([{"time":2,"v":2}])").status(), 400);
  EXPECT_THAT(request("POST /inputs/src", "3,3\ntime,v\n4,4\n").body,
              HasSubstr("a header must come first"));
  await_rows("4,4\n");
}

TEST_F(SentText, AStrayQuoteCostsOnlyItsOwnDatagram) {
  EXPECT_THAT([&] { listen("(v INT) FROM 'udp://:0' WITH (format = 'csv')"); },
              throws<QueryError>("datagrams have no header"));
  listen("(time INT, v INT) FROM 'udp://:0' WITH (format = 'csv', header = false, unit = 'ticks')");
  for (const char* text : {"1,1", "2,\"2", "3,3\n4,4\n"}) connect("src").send(text);
  await_rows("1,1\n3,3\n4,4\n");
  EXPECT_THAT(log(), HasSubstr("ends in the middle of a record"));
}

TEST_F(SentText, APackedBodyIsUnpackedUpToTheLimit) {
  listen("(v INT) WITH (unit = 'ticks')");
  const auto post = [&](const std::string& command, const std::string& encoding) {
    return request("POST /inputs/src", shell(command), "Content-Encoding: " + encoding + "\r\n")
        .status();
  };
  EXPECT_EQ(post(R"(echo '[{"time":1,"v":1}]' | zstd)", "zstd"), 200);
  EXPECT_EQ(post(R"(echo '{"time":2,"v":2}' | gzip)", "GZIP"), 200);
  EXPECT_EQ(post(R"(echo '{"time":3,"v":3}')", "gzip"), 400);
  EXPECT_EQ(post(R"(echo '{"time":4,"v":4}' | gzip | head -c 15)", "gzip"), 400);
  EXPECT_EQ(post(R"(echo '{"time":5,"v":5}')", "br"), 415);
  EXPECT_EQ(post(R"sh(yes "$(printf %9999s)" | head -c 70M | zstd)sh", "zstd"), 413);
  await_rows("1,1\n2,2\n");
}

}  // namespace
}  // namespace whilst::test
