// Senders that send again what they do not know to have arrived.

#include <fmt/core.h>

#include "tests/live/restart.hpp"

namespace whilst::test {
namespace {

using testing::HasSubstr;

constexpr const char* kEcho = R"(CREATE INPUT src (v INT) FROM 'tcp://:0' WITH (unit = 'ticks');
  CREATE OUTPUT out TO 'out.csv' WITH (shape = 'point') AS SELECT v FROM src;)";

std::string numbered(std::string_view sender, int first, int last) {
  std::string lines = fmt::format("{{\"$sender\":\"{}\",\"$seq\":{}}}\n", sender, first);
  for (int i = first; i <= last; ++i) lines += fmt::format("{{\"time\":0,\"v\":{}}}\n", i);
  return lines;
}

std::string echo_of(std::initializer_list<int> values) {
  std::string text = "time,v\n";
  for (const int value : values) text += fmt::format("0,{}\n", value);
  return text;
}

TEST_P(Restart, RecordsThatASenderHasNumberedAreTakenOnce) {
  start(kEcho);
  connect("src").send_and_sync(numbered("web-1", 1, 3));
  connect("src").send_and_sync(numbered("web-1", 2, 4));
  end_run();
  start(kEcho);
  connect("src").send_and_sync(numbered("web-1", 1, 5));
  connect("src").send_and_sync(numbered("web-2", 1, 1));
  EXPECT_EQ(status("/inputs/src/repeats"), "4");
  stop();
  EXPECT_EQ(read("out.csv"), echo_of({1, 2, 3, 4, 5, 1}));
}

TEST_P(Restart, APostWithAKeyThatWasTakenGetsTheSameReply) {
  const auto post_with = [&](std::string_view key) {
    return request("POST /inputs/src", "{\"time\":0,\"v\":1}\n{\"time\":0,\"v\":\"x\"}\n",
                   fmt::format("Idempotency-Key: {}\r\n", key))
        .body;
  };
  start(kEcho);
  const std::string reply = post_with("first");
  EXPECT_THAT(reply, HasSubstr("\"rejected\":1"));
  EXPECT_EQ(post_with("first"), reply);
  end_run();
  start(kEcho);
  EXPECT_EQ(post_with("first"), reply);
  post_with("second");
  stop();
  EXPECT_EQ(read("out.csv"), echo_of({1, 1}));
}

TEST_F(Served, ABadRecordHasANumberAndASyncHasNone) {
  start(kEcho);
  const std::string lines = numbered("a", 1, 1) + "{\"$cti\":0}\nbad\n{\"time\":0,\"v\":3}\n";
  connect("src").send_and_sync(lines);
  connect("src").send_and_sync(numbered("a", 3, 4));
  stop();
  EXPECT_EQ(read("out.csv"), echo_of({1, 3, 4}));
}

TEST_F(Served, TwoConnectionsOfOneSenderRepeatNothing) {
  start(kEcho);
  Socket stale = connect("src");
  stale.send_and_sync(numbered("a", 1, 1));
  connect("src").send_and_sync(numbered("a", 1, 3));
  stale.send("{\"time\":0,\"v\":2}\n{\"$sync\":1}\n");
  stale.line();
  stop();
  EXPECT_EQ(read("out.csv"), echo_of({1, 2, 3}));
}

}  // namespace
}  // namespace whilst::test
