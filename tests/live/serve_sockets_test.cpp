// Senders and subscribers, good and bad.

#include <fmt/core.h>

#include <cstring>
#include <sstream>
#include <thread>

#include "tests/live/served.hpp"
#include "tests/support/errors.hpp"
#include "tests/support/random.hpp"

namespace whilst::test {
namespace {

using testing::HasSubstr;
using testing::Not;

class Sockets : public Served {
 protected:
  void start_echo(std::string_view place = "tcp://127.0.0.1:0", std::string_view output = "") {
    start(fmt::format(R"(CREATE INPUT src (v STRING) FROM '{}' WITH (unit = 'ticks');
                         CREATE OUTPUT out TO 'tcp://:0' WITH (shape = 'point' {}) AS
                           SELECT v FROM src;)",
                      place, output));
  }
  std::string cuts(const std::string& reason) {
    return status("/inputs/src/socket/cut_off/" + reason);
  }
};

constexpr std::string_view kLine = R"({"time":1,"v":"a"})";

std::string event(std::string_view value = "a") {
  return fmt::format("{{\"time\":1,\"v\":\"{}\"}}\n", value);
}

TEST_F(Sockets, AnOuterJoinRunsFromTcpAndUnixSendersToSubscribersAndAFile) {
  start(
      R"(CREATE INPUT l (v INT) FROM 'tcp://127.0.0.1:0' WITH (unit = 'ticks', advance = 'manual');
           CREATE INPUT r (v INT) FROM 'unix://r.sock' WITH (unit = 'ticks', advance = 'manual');
           CREATE VIEW j AS SELECT l.v AS lv, r.v AS rv FROM l LEFT JOIN r ON l.v = r.v;
           CREATE OUTPUT live TO 'tcp://127.0.0.1:0' WITH (sorted = true) AS SELECT * FROM j;
           CREATE OUTPUT kept TO 'kept.csv' WITH (shape = 'interval', sorted = true) AS
             SELECT * FROM j;)");
  Socket subscriber = subscribe("live");
  connect("l").send_and_sync("{\"start\":1,\"end\":9,\"v\":7}\n{\"$cti\":20}");
  EXPECT_EQ(read("kept.csv"), "start,end,lv,rv\n");
  connect("r").send_and_sync("{\"start\":4,\"end\":30,\"v\":7}\n{\"$cti\":20}");
  EXPECT_EQ(read("kept.csv"), "start,end,lv,rv\n1,4,7,\n4,9,7,7\n");
  stop();
  EXPECT_EQ(subscriber.line(), R"({"$edge":"start","start":1,"lv":7,"rv":null})");
  EXPECT_EQ(subscriber.line(), R"({"$edge":"end","start":1,"end":4,"lv":7,"rv":null})");
  EXPECT_EQ(subscriber.line(), R"({"$edge":"start","start":4,"lv":7,"rv":7})");
  EXPECT_EQ(subscriber.line(), R"({"$edge":"end","start":4,"end":9,"lv":7,"rv":7})");
  EXPECT_FALSE(std::filesystem::exists(path("r.sock")));
}

TEST_F(Sockets, RecordsMayBeSplitAnywhereAndEachSyncIsAnsweredInTurn) {
  start_echo();
  Socket subscriber = subscribe("out");
  Socket sender = connect("src");
  const std::string text = "\xEF\xBB\xBF" + event("é") +
                           "\r\n{\"$sync\":1}\n{\"$sync\":\"a\\\"b\"}\r\n" + std::string(kLine);
  for (const char byte : text) sender.send({&byte, 1});
  sender.end_sending();
  EXPECT_EQ(sender.rest(), "{\"$ack\":1}\n{\"$ack\":\"a\\\"b\"}\n");
  EXPECT_EQ(subscriber.line(), R"({"time":1,"v":"é"})");
  EXPECT_EQ(subscriber.line(), kLine);
}

TEST_F(Sockets, ANewSubscriberFirstGetsTheOpenEvents) {
  start(R"(CREATE INPUT src (v INT) FROM 'tcp://:0' WITH (unit = 'ticks', advance = 'manual');
           CREATE OUTPUT out TO 'tcp://:0' WITH (format = 'csv') AS SELECT v FROM src;)");
  Socket sender = connect("src");
  sender.send_and_sync(R"({"start":1,"end":2,"v":1}
                          {"start":2,"end":null,"v":2}
                          {"$edge":"start","start":3,"v":3}
                          {"$cti":5})");
  Socket subscriber = subscribe("out");
  subscriber.end_sending();
  sender.send_and_sync("{\"$edge\":\"end\",\"start\":3,\"end\":6,\"v\":3}\n{\"$cti\":7}");
  for (const char* line : {"$edge,start,end,v", "start,2,,2", "start,3,,3", "end,3,6,3"})
    EXPECT_EQ(subscriber.line(), line);
}

TEST_F(Sockets, EachDatagramHoldsWholeLines) {
  start_echo("udp://127.0.0.1:0");
  Socket subscriber = subscribe("out");
  const Socket sender = connect("src");
  for (const std::string& datagram : {std::string(R"({"time":)"), event("b") + std::string(kLine)})
    sender.send(datagram);
  EXPECT_EQ(subscriber.line(), R"({"time":1,"v":"b"})");
  EXPECT_EQ(subscriber.line(), kLine);
  EXPECT_EQ(status("/inputs/src/bad"), "1");
}

TEST_F(Sockets, TimesMayBeComputedAndLinesMayBePlainText) {
  start(R"(CREATE INPUT a (v INT) FROM 'tcp://:0' WITH (time = day || 'T' || clock);
           CREATE INPUT b FROM 'tcp://:0' WITH (format = 'lines', time = arrival());
           CREATE OUTPUT out TO 'out.csv' WITH (shape = 'point') AS
             SELECT CAST(v AS STRING) AS v FROM a UNION ALL SELECT line FROM b;)");
  connect("a").send_and_sync(R"({"day":"2025-03-04","clock":"05:06","v":1})");
  Socket plain = connect("b");
  plain.send("disk full\n");
  plain.end_sending();
  plain.rest();
  EXPECT_EQ(read("out.csv"), "time,v\n2025-03-04T05:06:00Z,1\n2026-01-01T00:00:00Z,disk full\n");
}

TEST_F(Sockets, EachConnectionMayHaveItsOwnCti) {
  start(R"(CREATE INPUT src (v INT) FROM 'tcp://:0'
             WITH (unit = 'ticks', delay = 0, progress = 'per_producer');
           CREATE OUTPUT out TO 'out.csv' AS SELECT v FROM src;)");
  Socket ahead = connect("src");
  Socket behind = connect("src");
  behind.send_and_sync(R"({"time":1})");
  ahead.send_and_sync(R"({"time":50})");
  behind.send_and_sync(R"({"time":2})");
  EXPECT_EQ(status("/inputs/src/cti"), "2");
  behind.end_sending();
  behind.rest();
  EXPECT_EQ(status("/inputs/src/cti"), "50");
  EXPECT_EQ(status("/inputs/src/late"), "0");
}

TEST_F(Sockets, ManySendersAtFullSpeedLoseNothing) {
  constexpr std::size_t kSenders = 8;
  constexpr std::size_t kEach = 20'000;
  start_echo();
  std::vector<std::thread> threads;
  while (threads.size() < kSenders)
    threads.emplace_back([&] { connect("src").send_and_sync(repeated(event(), kEach)); });
  for (std::thread& thread : threads) thread.join();
  EXPECT_EQ(stop().inputs.at(0).events, kSenders * kEach);
}

TEST_F(Sockets, SendersThatAreDecodedAtOnceKeepTheirOrderBadRecordsAndAcks) {
  constexpr int kSenders = 4;
  constexpr int kEach = 20'000;
  start(R"(CREATE INPUT src (s INT, n INT) FROM 'tcp://:0' WITH (unit = 'ticks');
           CREATE OUTPUT out TO 'out.csv' WITH (shape = 'point') AS SELECT s, n FROM src;)");
  const auto send_all = [&](int number) {
    std::string text;
    for (int n = 0; n < kEach; ++n) {
      text += fmt::format("{{\"time\":1,\"s\":{},\"n\":{}}}\n", number, n);
      if (n % 5000 == 4999) text += fmt::format("{{oops\n{{\"$sync\":{}}}\n", n);
    }
    Socket sender = connect("src");
    sender.send(text);
    for (int n = 4999; n < kEach; n += 5000)
      EXPECT_EQ(sender.line(), fmt::format("{{\"$ack\":{}}}", n));
  };
  std::vector<std::jthread> threads;
  for (int number = 0; number < kSenders; ++number) threads.emplace_back(send_all, number);
  threads.clear();
  EXPECT_EQ(stop().inputs.at(0).bad, kSenders * 4);
  std::array<int, kSenders> next{};
  std::istringstream lines(read("out.csv").substr(std::strlen("time,s,n\n")));
  for (std::string line; std::getline(lines, line);)
    ASSERT_EQ(std::stoi(line.substr(4)), next.at(std::stoul(line.substr(2)))++);
  EXPECT_THAT(next, testing::Each(kEach));
}

TEST_F(Sockets, GarbageIsCountedAndKeptButDoesNotFloodTheLog) {
  options_.rejects = {path("rejects.jsonl"), {}};
  start_echo();
  Random random(1);
  std::string garbage;
  for (int line = 0; line < 300; ++line) {
    garbage += '?';
    for (int i = 0; i < 20; ++i) garbage += static_cast<char>(11 + random.below(245));
    garbage += '\n';
  }
  connect("src").send_and_sync(garbage + event());
  EXPECT_EQ(status("/inputs/src/bad"), "300");
  EXPECT_EQ(status("/inputs/src/events"), "1");
  EXPECT_EQ(count_in(read("rejects.jsonl"), "\n"), 300);
  EXPECT_EQ(count_in(log(), "skipped: "), 3);
  pass(10s);
  EXPECT_EQ(count_in(log(), "skipped: "), 4);
  EXPECT_THAT(log(), HasSubstr("(and 296 more like it)"));
}

TEST_F(Sockets, RecordsThatAreLikelyMistakesAreLogged) {
  start(
      "CREATE INPUT a (host STRING) FROM 'tcp://:0'; CREATE OUTPUT o TO 'tcp://:0' AS SELECT * "
      "FROM a");
  Socket sender = connect("a");
  sender.send(R"({"time":"2026-01-01","hostname":"x"}
{"host":"x"}
{"$cti":"2026-01-01T00:00:05Z"}
{"$cti":"2027-01-01"}
)");
  await_log("has none of the columns, such as `host`");
  await_log("the record has no `start` or `time`");
  await_log("is a CTI at 2027-01-01T00:00:00Z, which has not come yet");
  EXPECT_EQ(count_in(log(), "is a CTI at"), 1);
}

TEST_F(Sockets, ALongLineIsABadRecordAndAnEndlessOneIsCutOff) {
  start_echo();
  const std::size_t room = serve::kMostLineBytes - (event("").size() - 1);
  Socket sender = connect("src");
  sender.send_and_sync(event(std::string(room, 'x')) + event(std::string(room + 1, 'x')) +
                       event(std::string(3 * room, 'x')) + "oops\n" + event());
  EXPECT_EQ(status("/inputs/src/events"), "2");
  EXPECT_THAT(log(), HasSubstr(":3: input `src`: the record is longer than the limit of 1 MiB"));
  EXPECT_THAT(log(), HasSubstr(":4: input `src`: `oops` is not"));

  while (sender.send(std::string(serve::kMebibyte, 'x'))) {
  }
  EXPECT_EQ(cuts("protocol"), "1");
  EXPECT_THAT(log(), HasSubstr("its line has no end in 16 MiB"));
}

TEST_F(Sockets, ALineThatIsNeverFinishedTimesOutAndASenderAtRestDoesNot) {
  start_echo();
  Socket resting = connect("src");
  resting.send_and_sync(event());
  Socket stuck = connect("src");
  stuck.send("{\"$sync\":1}\n{\"time\":");
  stuck.line();
  pass(serve::kLineTime - 1s);
  EXPECT_EQ(cuts("timeout"), "0");
  pass(1s);
  EXPECT_EQ(stuck.rest(), "");
  EXPECT_EQ(cuts("timeout"), "1");
  EXPECT_EQ(status("/inputs/src/bad"), "1");
  resting.send_and_sync(event());
}

TEST_F(Sockets, PastTheLimitAConnectionThatHasSentNothingMakesRoom) {
  options_.most_connections = 3;
  start_echo();
  Socket good = connect("src");
  good.send_and_sync(event());
  pass(1s);
  std::vector<Socket> idlers;
  while (idlers.size() < 5) idlers.push_back(connect("src"));
  connect("src").send_and_sync(event());
  good.send_and_sync(event());
  EXPECT_EQ(cuts("crowded"), "4");
}

TEST_F(Sockets, ASlowSubscriberIsCutOffAndTheOthersGetEverything) {
  start_echo("tcp://:0", ", queue_limit = '1M'");
  const Socket slow = subscribe("out");
  Socket quick = subscribe("out");
  Socket sender = connect("src");
  const std::string line = event(std::string(100'000, 'x'));
  while (status("/outputs/out/socket/cut_off/slow") == "0") {
    sender.send_and_sync(line);
    ASSERT_EQ(quick.line().value() + '\n', line);
  }
  EXPECT_EQ(status("/outputs/out/subscribers"), "1");
  EXPECT_THAT(log(), HasSubstr("output `out`: cut off 127.0.0.1:"));
}

TEST_F(Sockets, ASubscriberMayBeSentMoreThanTheKernelHolds) {
  constexpr std::size_t kLines = 200;
  start_echo();
  Socket subscriber = subscribe("out");
  const std::string line = event(std::string(100'000, 'x'));
  connect("src").send_and_sync(repeated(line, kLines));
  std::thread sender([&] { connect("src").send_and_sync(repeated(line, kLines)); });
  std::size_t whole = 0;
  for (std::size_t i = 0; i < 2 * kLines; ++i)
    whole += subscriber.line().value_or("") + '\n' == line ? 1U : 0U;
  sender.join();
  EXPECT_EQ(whole, 2 * kLines);
}

TEST_F(Sockets, ASenderThatReadsNoAcksIsCutOff) {
  start_echo();
  const Socket sender = connect("src");
  while (sender.send(fmt::format("{{\"$sync\":\"{}\"}}\n", std::string(100'000, 'x')))) {
  }
  EXPECT_EQ(cuts("slow"), "1");
}

TEST_F(Sockets, ABrowsersRequestPutsNothingIn) {
  start_echo();
  for (const std::string start : {"POST / HTTP/1.1\r\nHost: a\r\n\r\n", "\x16\x03\x01\n"}) {
    Socket browser = connect("src");
    browser.send(start + event());
    EXPECT_EQ(browser.rest(), "");
  }
  EXPECT_EQ(cuts("protocol"), "2");
  EXPECT_EQ(status("/inputs/src/events"), "0");
}

TEST_F(Sockets, WithATokenEverySenderAndSubscriberMustGiveIt) {
  options_.access.token = "sesame";
  options_.rejects = {path("rejects.jsonl"), {}};
  start_echo();
  Socket stranger = connect("out");
  Socket subscriber = connect("out");
  subscriber.send("{\"$token\":\"sesame\"}\n");
  await([&] { return status("/outputs/out/subscribers") == "1"; });
  for (const std::string first : {"", "{\"$token\":\"sesam\"}\n"}) {
    Socket sender = connect("src");
    sender.send(first + event("no"));
    EXPECT_THAT(sender.rest(), testing::StartsWith(R"({"$error":)"));
  }
  connect("src").send_and_sync("{ \"$token\": \"sesame\" }\r\n" + event());
  EXPECT_EQ(subscriber.line(), kLine);
  EXPECT_EQ(cuts("token"), "2");
  pass(serve::kGreetingTime);
  EXPECT_EQ(stranger.rest(), "");
  EXPECT_THAT(log() + read("rejects.jsonl"), Not(HasSubstr("sesam")));
}

TEST_F(Sockets, EachDatagramNeedsTheTokenAndAUnixSocketDoesNot) {
  options_.access.token = "sesame";
  start_echo("udp://:0");
  connect("src").send(event());
  connect("src").send("{\"$token\":\"sesame\"}\n" + event());
  await([&] { return status("/inputs/src/socket/datagrams") == "2"; });
  EXPECT_EQ(status("/inputs/src/socket/refused"), "1");
  EXPECT_EQ(status("/inputs/src/events"), "1");
  start_echo("unix://src.sock");
  connect("src").send_and_sync(event());
}

TEST_F(Sockets, AFailingPolicyStopsTheServerWithThatError) {
  start(R"(CREATE INPUT src (v INT) FROM 'tcp://:0' WITH (unit = 'ticks', on_error = 'fail');
           CREATE OUTPUT out TO 'out.csv' WITH (shape = 'point') AS SELECT v FROM src;)");
  Socket sender = connect("src");
  sender.send_and_sync("");
  sender.send("{\"time\":1,\"v\":2}\n{\"time\":1,\"v\":\"x\"}\n");
  EXPECT_THAT([&] { stop(); }, throws<RejectError>("input `src`: `v` is `x`"));
  EXPECT_EQ(read("out.csv"), "time,v\n1,2\n");
}

}  // namespace
}  // namespace whilst::test
