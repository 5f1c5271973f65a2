// What every source and every sink must do. A new connector adds a line to one of the two lists.

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <re2/re2.h>

#include <fstream>
#include <set>

#include "tests/live/served.hpp"

namespace whilst::test {
namespace {

std::string numbered_records(int first, int past) {
  std::string lines;
  for (int i = first; i < past; ++i) lines += fmt::format("{{\"time\":{0},\"v\":{0}}}\n", i);
  return lines;
}

struct SourceKind {
  enum class Way : std::uint8_t {
    connection,
    datagrams,
    post,
    packed_post,
    whole_file,
    growing_file,
    reloaded_file
  };

  const char* name;
  const char* place;
  Way way;
};

class SourceConformance : public Served, public testing::WithParamInterface<SourceKind> {
 protected:
  using Way = SourceKind::Way;

  static bool is(Way way) { return GetParam().way == way; }
  /// Whether it can go back for what a crash has undone.
  static bool can_reread() { return GetParam().way >= Way::whole_file; }

  void begin() {
    if (is(Way::reloaded_file)) {
      start(R"(CREATE INPUT src (v INT) FROM 'in.jsonl'
                 WITH (shape = 'table', reload = 1h, on_error = 'skip');
               CREATE OUTPUT out TO 'out.jsonl' WITH (shape = 'point')
                 AS SELECT v FROM lasting(src, 1ns);)");
      pass(1s);
      return;
    }
    start(
        fmt::format("CREATE INPUT src (v INT) {} WITH (unit = 'ticks'{});"
                    "CREATE OUTPUT out TO 'out.jsonl' WITH (shape = 'point') AS SELECT v FROM src;",
                    GetParam().place, is(Way::growing_file) ? ", follow = true" : ""));
  }

  /// A reloaded row starts by the clock, so it is given the time that the others have.
  std::string results() const {
    std::string text = read("out.jsonl");
    if (is(Way::reloaded_file))
      RE2::GlobalReplace(&text, R"("time":"[^"]*","v":(\d+))", R"("time":\1,"v":\1)");
    return text;
  }

  /// Starts the server, and gives it the lines.
  void begin_with(const std::string& lines) {
    if (can_reread()) std::ofstream(path("in.jsonl"), std::ios::app) << lines;
    begin();
    if (is(Way::connection)) connect("src").send_and_sync(lines);
    if (is(Way::datagrams)) send_datagrams(lines);
    if (is(Way::post)) request("POST /inputs/src", lines);
    if (!is(Way::packed_post)) return;
    write("body", lines);
    request("POST /inputs/src", shell("gzip < body"), "Content-Encoding: gzip\r\n");
  }

  /// UDP has no backpressure, so its sender must keep its own pace.
  void send_datagrams(std::string_view lines) {
    const Socket socket = connect("src");
    for (int sent = 1; !lines.empty(); ++sent) {
      const std::string_view some = lines.substr(0, lines.rfind('\n', 30'000) + 1);
      socket.send(some);
      lines.remove_prefix(some.size());
      await([&] { return status("/inputs/src/socket/datagrams") == std::to_string(sent); });
    }
  }

  void await_results(int count) {
    await([&] { return count_in(read("out.jsonl"), "\n") >= static_cast<std::size_t>(count); });
  }
};

TEST_P(SourceConformance, ABadRecordIsKeptAndCostsNoOther) {
  options_.rejects = {path("rejects.jsonl"), Location::of_argument("--rejects", "")};
  begin_with(numbered_records(0, 2) + "{oops\n{\"time\":2,\"v\":\"x\"}\n" + numbered_records(2, 4));
  await_results(4);
  // A reloaded file keeps its own bad records, which are read again and again.
  if (is(Way::reloaded_file)) {
    EXPECT_EQ(status("/inputs/src/file/skipped"), "2");
  }
  stop();
  EXPECT_EQ(results(), numbered_records(0, 4));
  if (is(Way::reloaded_file)) return;
  EXPECT_EQ(count_in(read("rejects.jsonl"), "\n"), 2);
  EXPECT_THAT(read("rejects.jsonl"), testing::HasSubstr("{oops"));
}

TEST_P(SourceConformance, FarMoreThanItsQueueHoldsComesThroughInOrder) {
  options_.memory_limit = std::size_t{4} << 20U;
  begin_with(numbered_records(0, 40'000));
  await_results(40'000);
  stop();
  EXPECT_TRUE(results() == numbered_records(0, 40'000));
}

TEST_P(SourceConformance, OnlyAWholeFileEndsItsInput) {
  begin_with(numbered_records(0, 2));
  await_results(2);
  if (is(Way::whole_file)) await_log("every input has ended");
  EXPECT_EQ(status("/inputs/src/ended"), is(Way::whole_file) ? "true" : "false");
}

// A sender's records are safe once they are acknowledged, and a file's at any moment.
TEST_P(SourceConformance, NoStopOrKillLosesOrRepeatsARecord) {
  constexpr int kRuns = 9;
  constexpr int kEach = 1500;
  options_.state = path("state");
  options_.batch_size = 16;
  for (int run = 0; run < kRuns; ++run) {
    options_.checkpoint_period = run % 2 == 0 ? 0s : 1h;
    if (!is(Way::whole_file)) {
      begin_with(numbered_records(run * kEach, (run + 1) * kEach));
    } else {
      begin_with(numbered_records(0, run == 0 ? kRuns * kEach : 0));
    }
    if (can_reread()) await_results((run * kEach) + (run * 100));
    if (is(Way::datagrams)) request("POST /inputs/src");
    run % 3 == 0 ? (void)stop() : crash();
  }
  begin();
  await_results(kRuns * kEach);
  stop();
  EXPECT_TRUE(results() == numbered_records(0, kRuns * kEach));
}

INSTANTIATE_TEST_SUITE_P(
    Every, SourceConformance,
    testing::Values(SourceKind{"tcp", "FROM 'tcp://:0'", SourceKind::Way::connection},
                    SourceKind{"unix", "FROM 'unix://in.sock'", SourceKind::Way::connection},
                    SourceKind{"udp", "FROM 'udp://:0'", SourceKind::Way::datagrams},
                    SourceKind{"unixgram", "FROM 'unixgram://in.sock'", SourceKind::Way::datagrams},
                    SourceKind{"post", "", SourceKind::Way::post},
                    SourceKind{"packed_post", "", SourceKind::Way::packed_post},
                    SourceKind{"file", "FROM 'in.jsonl'", SourceKind::Way::whole_file},
                    SourceKind{"follow", "FROM 'in.jsonl'", SourceKind::Way::growing_file},
                    SourceKind{"reload", "", SourceKind::Way::reloaded_file}),
    [](const auto& kind) { return std::string(kind.param.name); });

enum class SinkKind : std::uint8_t { file, socket, event_stream, webhook };

class SinkConformance : public Served, public testing::WithParamInterface<SinkKind> {
 protected:
  void begin() {
    const std::array<std::string, 4> places = {"out.jsonl", "tcp://:0", "unread.jsonl",
                                               receiver_.url("/")};
    start(fmt::format(
        "CREATE INPUT src (v INT) WITH (unit = 'ticks');"
        "CREATE OUTPUT out TO '{}' WITH (shape = 'point') AS "
        "SELECT CAST(CASE WHEN v = 0 THEN 'x' ELSE CAST(v AS STRING) END AS INT) AS v FROM src;",
        places.at(static_cast<std::size_t>(GetParam()))));
    reader_.reset();
    if (GetParam() == SinkKind::socket) reader_ = subscribe("out");
    if (GetParam() != SinkKind::event_stream) return;
    reader_ = connect();
    reader_->send("GET /outputs/out HTTP/1.1\r\n\r\n");
    reader_->line();
  }

  /// It returns once the query has taken them, however little the reader has.
  void post(int first, int past) {
    ASSERT_EQ(request("POST /inputs/src", numbered_records(first, past)).status(), 200);
  }

  /// All that has come, once that is so many results.
  std::string received(std::size_t count) {
    if (GetParam() == SinkKind::file) return read("out.jsonl");
    while (count_in(received_, "\n") < count) {
      GetParam() == SinkKind::webhook ? take_post() : take_line();
    }
    return received_;
  }

 private:
  void take_line() {
    const std::string line = reader_->line().value();
    if (line.find("\"v\"") != std::string::npos) received_ += line.substr(line.find('{')) + '\n';
  }

  /// A webhook may repeat a record, with the same key.
  void take_post() {
    Socket caller = receiver_.accept();
    try {
      HttpMessage post = caller.message();
      caller.send("HTTP/1.1 204 No Content\r\nConnection: close\r\n\r\n");
      if (keys_.insert(post.fields["idempotency-key"]).second) received_ += post.body + '\n';
    } catch (const std::exception&) {
      SUCCEED() << "a server that was killed had only begun this one";
    }
  }

  ListeningSocket receiver_;
  std::optional<Socket> reader_;
  std::set<std::string> keys_;
  std::string received_;
};

TEST_P(SinkConformance, AReaderThatLagsHoldsNothingUpAndGetsAllInOrder) {
  begin();
  for (int first = 1; first < 201; first += 50) post(first, first + 50);
  EXPECT_EQ(received(200), numbered_records(1, 201));
}

TEST_P(SinkConformance, ARowThatFailsCostsNoOther) {
  begin();
  post(-2, 3);
  EXPECT_EQ(received(4), numbered_records(-2, 0) + numbered_records(1, 3));
}

// A subscriber is owed only what comes while it is connected, so it reads before each end.
TEST_P(SinkConformance, NoStopOrKillLosesOrRepeatsAResult) {
  options_.state = path("state");
  for (int run = 0; run < 6; ++run) {
    options_.checkpoint_period = run % 2 == 0 ? 0s : 1h;
    begin();
    post(1 + (run * 10), 11 + (run * 10));
    const bool stops = run % 3 == 0;
    if (stops || GetParam() != SinkKind::webhook) received(static_cast<std::size_t>(run + 1) * 10);
    stops ? (void)stop() : crash();
  }
  begin();
  post(61, 62);
  EXPECT_EQ(received(61), numbered_records(1, 62));
}

INSTANTIATE_TEST_SUITE_P(Every, SinkConformance,
                         testing::Values(SinkKind::file, SinkKind::socket, SinkKind::event_stream,
                                         SinkKind::webhook));

}  // namespace
}  // namespace whilst::test
