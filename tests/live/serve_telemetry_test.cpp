// Remote write, OTLP and scrapes, with messages that the real senders cannot be made to send.

#include <fmt/core.h>
#include <snappy.h>

#include <protozero/pbf_writer.hpp>

#include "tests/live/restart.hpp"

namespace whilst::test {
namespace {

using testing::HasSubstr;

constexpr std::int64_t kNewYear = 1'767'225'600;
constexpr const char* kRemoteWrite =
    "Content-Encoding: snappy\r\nContent-Type: application/x-protobuf\r\n";
constexpr const char* kMetrics = "CREATE INPUT src (job STRING) WITH (format = 'prometheus');";
const double kStaleMarker = std::bit_cast<double>(0x7ff0000000000002);

std::string series_message(const std::string& job, double value, int second,
                           std::uint32_t kind = 2) {
  std::string message;
  protozero::pbf_writer request(message);
  protozero::pbf_writer series(request, 1);
  for (const auto& [name, text] :
       {std::pair<std::string, std::string>("job", job), {"__name__", "m"}}) {
    protozero::pbf_writer label(series, 1);
    label.add_string(1, name);
    label.add_string(2, text);
  }
  {
    protozero::pbf_writer sample(series, kind);
    sample.add_double(1, value);
    sample.add_int64(2, (kNewYear + second) * 1000);
  }
  series.commit();
  return message;
}

std::string snappy_of(const std::string& message) {
  std::string packed;
  snappy::Compress(message.data(), message.size(), &packed);
  return packed;
}

TEST_P(Restart, ARemoteWriteThatIsSentAgainCountsOnceAndAMarkerIsNoNumber) {
  const std::string script = std::string(kMetrics) +
                             "CREATE OUTPUT out TO 'out.csv' WITH (shape = 'point') AS SELECT "
                             "sum(value) AS total, count(value) AS n FROM src GROUP BY TUMBLE(1m);";
  const std::string body = snappy_of(series_message("a", 1.5, 0) + series_message("b\"\n", 2, 0) +
                                     series_message("c", kStaleMarker, 0));
  start(script);
  EXPECT_EQ(request("POST /inputs/src", body, kRemoteWrite).status(), 204);
  end_run();
  start(script);
  EXPECT_EQ(request("POST /inputs/src", body, kRemoteWrite).status(), 204);
  for (int i = 0; i < 2; ++i) pass(2min);
  EXPECT_EQ(read("out.csv"), "time,total,n\n" + time_at(0) + ",3.5,2\n");
}

TEST_F(Served, AMarkerThatComesLateStillEndsItsSeries) {
  start(std::string(kMetrics) +
        "CREATE OUTPUT out TO 'out.csv' AS SELECT job AS host FROM latest(src, series) WHERE value "
        "> 0;");
  request("POST /inputs/src", snappy_of(series_message("a", 1, 0)), kRemoteWrite);
  pass(125s);
  request("POST /inputs/src", snappy_of(series_message("a", kStaleMarker, 60)), kRemoteWrite);
  pass(10s);
  EXPECT_EQ(read("out.csv"), kHeader + opens(0, "a") + closes(0, 100, "a"));
  EXPECT_EQ(status("/inputs/src/late"), "0");
}

TEST_F(Served, RemoteWriteIsToldWhatNotToSendAgain) {
  start(
      "CREATE INPUT src (job INT) WITH (format = 'prometheus'); CREATE OUTPUT out TO 'out.csv' AS "
      "SELECT job FROM src;");
  const auto status_of = [&](const std::string& body, const char* fields = kRemoteWrite) {
    return request("POST /inputs/src", body, fields).status();
  };
  const std::string good = series_message("1", 1, 0);
  EXPECT_EQ(status_of(snappy_of(good + good.substr(0, 9))), 400);
  EXPECT_EQ(status_of("not snappy"), 400);
  EXPECT_EQ(status_of("\xff\xff\xff\xff\x0f"), 413);
  EXPECT_EQ(status_of(snappy_of(good),
                      "Content-Encoding: snappy\r\nContent-Type: "
                      "application/x-protobuf;proto=io.prometheus.write.v2.Request\r\n"),
            415);
  EXPECT_EQ(status("/inputs/src/events"), "0");
  EXPECT_THAT(
      request("POST /inputs/src", snappy_of(good + series_message("x", 1, 0)), kRemoteWrite).body,
      HasSubstr("1 of 2 records left out"));
  EXPECT_EQ(status_of(snappy_of(series_message("1", 1, 0, 4))), 204);
  EXPECT_EQ(status("/inputs/src/unsupported"), R"({"native histogram":1})");
  EXPECT_THAT(log(), HasSubstr("native histograms are not supported"));
}

std::string spans_of(std::initializer_list<std::tuple<const char*, int, int>> spans) {
  std::string list;
  for (const auto& [name, start, end] : spans) {
    list += fmt::format(
        R"({}{{"name":"{}","startTimeUnixNano":"{}000000000","endTimeUnixNano":"{}000000000"}})",
        list.empty() ? "" : ",", name, kNewYear + start, kNewYear + end);
  }
  return R"({"resourceSpans":[{"scopeSpans":[{"spans":[)" + list + "]}]}]}";
}

TEST_F(Served, ALongSpanIsNeverLostAndKeepsItsStartWhereNothingWaits) {
  options_.record = {path("recording")};
  const std::string input = "CREATE INPUT src WITH (format = 'otlp');";
  const std::string all =
      "CREATE OUTPUT spans TO 'spans.jsonl' WITH (shape = 'interval') AS SELECT name FROM src;";
  start(input + all + R"(CREATE OUTPUT ends TO 'ends.csv' WITH (shape = 'point') AS
    SELECT max(duration) AS longest FROM at_end(src) GROUP BY TUMBLE(1m);)");
  pass(1s);
  pass(3600s);
  const std::string type = "Content-Type: application/json\r\n";
  EXPECT_EQ(request("POST /inputs/src/v1/traces", spans_of({{"deploy", 0, 3600}}), type).body,
            "{}");
  EXPECT_THAT(
      request("POST /inputs/src/v1/traces", spans_of({{"backward", 3600, 3599}}), type).body,
      HasSubstr(R"("rejectedSpans":"1")"));
  EXPECT_EQ(
      request("POST /inputs/src/v1/traces", "\x0a\x7f", "Content-Type: application/x-protobuf\r\n")
          .status(),
      400);
  EXPECT_EQ(request("POST /inputs/src/v1/spans", "{}", type).status(), 404);
  pass(10min);
  EXPECT_EQ(status("/inputs/src/late"), "0");
  stop();
  EXPECT_EQ(read("spans.jsonl"), fmt::format(R"({{"start":"{}","end":"{}","name":"deploy"}})"
                                             "\n",
                                             time_at(0), time_at(3600)));
  EXPECT_EQ(read("ends.csv"), "time,longest\n" + time_at(3600) + ",3600\n");
  EXPECT_EQ(replay(input + all, "recording"), read("spans.jsonl"));
}

TEST_F(Served, ALineWithNoTimeHasThatOfItsArrivalInAReplayToo) {
  options_.record = {path("recording")};
  const std::string script =
      R"(CREATE INPUT a WITH (format = 'influx'); CREATE INPUT b WITH (format = 'logfmt');
    CREATE INPUT c WITH (format = 'prometheus');
    CREATE OUTPUT out TO 'out.jsonl' WITH (shape = 'point') AS
      SELECT measurement AS n FROM a UNION ALL SELECT msg FROM b UNION ALL SELECT name FROM c;)";
  start(script);
  pass(1s);
  EXPECT_EQ(request("POST /inputs/a/api/v2/write?precision=s", "x v=1").status(), 204);
  request("POST /inputs/b", "msg=x");
  request("POST /inputs/c", "x 1");
  stop();
  EXPECT_EQ(read("out.jsonl"), repeated(fmt::format(R"({{"time":"{}","n":"x"}})"
                                                    "\n",
                                                    time_at(1)),
                                        3));
  EXPECT_EQ(replay(script, "recording"), read("out.jsonl"));
}

TEST_F(Served, AScrapeEndsTheSeriesThatHaveGoneAndOneThatFailsGivesUpZero) {
  const ListeningSocket target;
  start(fmt::format(
      "CREATE INPUT src (job STRING) FROM '{}' WITH (format = 'prometheus', every = 10s);"
      "CREATE OUTPUT out TO 'out.csv' WITH (shape = 'point', sorted = true) AS SELECT name, job, "
      "value FROM src;",
      target.url("/metrics")));
  int scrapes = 0;
  for (const std::string text : {"a 1\nb 2\n", "# none of b\na 3\n", "a{ 4\n"}) {
    Socket caller = target.accept();
    EXPECT_EQ(caller.message().first_line, "GET /metrics HTTP/1.1");
    caller.send(fmt::format("HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: {}\r\n\r\n{}",
                            text.size(), text));
    ++scrapes;
    await([&] { return status("/inputs/src/scrapes/done") == std::to_string(scrapes); });
    pass(10s);
  }
  EXPECT_EQ(read("out.csv"),
            fmt::format("time,name,job,value\n{0},a,src,1.0\n{0},b,src,2.0\n{0},up,src,1.0\n{1},a,"
                        "src,3.0\n{1},b,src,\n{1},up,src,1.0\n{2},a,src,\n{2},up,src,0.0\n",
                        time_at(0), time_at(10), time_at(20)));
  EXPECT_THAT(log(), HasSubstr("is down: line 1"));
}

}  // namespace
}  // namespace whilst::test
