// The routes, and TLS.

#include <fmt/core.h>

#include "tests/live/served.hpp"
#include "tests/support/errors.hpp"

namespace whilst::test {
namespace {

using testing::HasSubstr;

constexpr const char* kScript = R"(
  CREATE INPUT src (v INT) WITH (unit = 'ticks', delay = 0);
  CREATE OUTPUT out TO 'out.csv' WITH (shape = 'point') AS SELECT v FROM src;
  CREATE OUTPUT "a ""b" TO 'edges.csv' AS SELECT v FROM src;)";
constexpr const char* kRecord = R"({"time":1,"v":1})";

class Http : public Served {
 protected:
  void SetUp() override { start(kScript); }
  HttpMessage post(std::string_view body, std::string_view fields = {}) const {
    return request("POST /inputs/src", body, fields);
  }
};

TEST_F(Http, APostTakesLinesAnArrayOrOneObject) {
  EXPECT_EQ(post("{\"time\":1,\"v\":1}\n{\"$cti\":1}\n{\"time\":2,\"v\":2}").body,
            "{\"accepted\":2,\"rejected\":0,\"errors\":[]}\n");
  EXPECT_EQ(post(" [\n{\"time\":3,\"v\":3},\n {\"time\":4,\n\"v\":4}]\n").status(), 200);
  EXPECT_EQ(post("{\r\n  \"time\": 5,\r\n  \"v\": 5\r\n}").status(), 200);
  for (const char* nothing : {"", "[]"})
    EXPECT_THAT(post(nothing).body, HasSubstr("\"accepted\":0"));
  EXPECT_EQ(read("out.csv"), "time,v\n1,1\n2,2\n3,3\n4,4\n5,5\n");
}

TEST_F(Http, TheReplySaysWhyRecordsWereLeftOut) {
  const HttpMessage partly = post("{\"time\":5}\n{\"time\":6,\"v\":\"x\"}\n{\"time\":4}\n");
  EXPECT_EQ(partly.status(), 200);
  EXPECT_THAT(partly.body,
              HasSubstr(R"("accepted":1,"rejected":2,"errors":[{"line":2,"kind":"bad")"));
  EXPECT_THAT(partly.body, HasSubstr(R"({"line":3,"kind":"late","reason":"a late event)"));

  const HttpMessage none = post(repeated("\xff\n", 100));
  EXPECT_EQ(none.status(), 400);
  EXPECT_THAT(none.body, HasSubstr(R"("accepted":0,"rejected":100)"));
  EXPECT_EQ(count_in(none.body, "reason"), 20);

  const HttpMessage broken = post("[{\"time\":7},\n{\"time\":");
  EXPECT_EQ(broken.status(), 400);
  EXPECT_THAT(broken.body, HasSubstr(R"("accepted":1,"rejected":0,"errors":[],"error":"line 2: )"));
}

TEST_F(Http, RequestsMayBeChunkedPipelinedAndSplitAnywhere) {
  const std::string requests = fmt::format(
      "POST /inputs/SRC?x=1 HTTP/1.1\r\nHost: [::1]:80\r\nTransfer-Encoding: chunked\r\n\r\n"
      "6\r\n{{\"time\r\na\r\n\":1,\"v\":1}}\r\n0\r\n\r\n"
      "GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n"
      "POST /inputs/src HTTP/1.0\r\nContent-Length: 16\r\n\r\n{}",
      kRecord);
  for (const std::size_t piece : {std::size_t{1}, requests.size()}) {
    Socket client = connect();
    for (std::size_t at = 0; at < requests.size(); at += piece)
      client.send(requests.substr(at, piece));
    EXPECT_THAT(client.message().body, HasSubstr("\"accepted\":1"));
    EXPECT_EQ(client.message().body, "ok\n");
    EXPECT_THAT(client.message().body, HasSubstr("\"accepted\":1"));
    EXPECT_EQ(client.rest(), "");
  }
}

TEST_F(Http, ABodyPastTheLimitIsRefusedBeforeItIsSent) {
  const std::string head = "POST /inputs/src HTTP/1.1\r\nExpect: 100-continue\r\nContent-Length: ";
  Socket large = connect();
  large.send(fmt::format("{}{}\r\n\r\n", head, serve::kMostBodyBytes + 1));
  EXPECT_EQ(large.message().status(), 413);
  Socket small = connect();
  small.send(head + "16\r\n\r\n");
  EXPECT_EQ(small.message().status(), 100);
  small.send(kRecord);
  EXPECT_EQ(small.message().status(), 200);
}

TEST_F(Http, TheLivePageMayLoadNothingFromElsewhere) {
  auto page = request("GET /");
  EXPECT_EQ(page.status(), 200);
  EXPECT_EQ(page.fields["content-type"], "text/html; charset=utf-8");
  EXPECT_THAT(page.fields["content-security-policy"], HasSubstr("default-src 'none'"));
}

TEST_F(Http, WrongRequestsAreToldWhy) {
  EXPECT_THAT(request("POST /inputs/scr").body, HasSubstr("did you mean `src`?"));
  EXPECT_EQ(request("GET /outputs/none").status(), 404);
  EXPECT_EQ(request("GET /nothing").status(), 404);
  EXPECT_EQ(request("GET /inputs/src").fields["allow"], "POST");
  EXPECT_EQ(request("DELETE /status").status(), 405);
  EXPECT_EQ(post("x", "Content-Encoding: br\r\n").status(), 415);
  const std::string chunked = "POST /inputs/src HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n1;";
  for (const std::string& text :
       {std::string(kRecord) + "\r\n\r\n", chunked + std::string(50'000, 'x'),
        "GET / HTTP/1.1\r\n" + repeated("A: b\r\n", 20'000)}) {
    Socket client = connect();
    client.send(text);
    EXPECT_EQ(client.message().status(), 400);
  }
  EXPECT_EQ(status("/http/cut_off/protocol"), "3");
}

TEST_F(Http, AClientThatDawdlesIsCutOff) {
  const std::string whole = "GET /healthz HTTP/1.1\r\n\r\n";
  Socket in_head = connect();
  Socket in_body = connect();
  Socket at_rest = connect();
  in_head.send(whole + "GET /hea");
  in_body.send(whole + "POST /inputs/src HTTP/1.1\r\nContent-Length: 9\r\n\r\n{");
  at_rest.send(whole);
  for (Socket* client : {&in_head, &in_body, &at_rest}) client->message();
  pass(0s);
  pass(serve::kGreetingTime);
  EXPECT_EQ(status("/http/cut_off/timeout"), "1");
  pass(serve::kHttpSilenceTime);
  for (Socket* client : {&in_head, &in_body, &at_rest}) EXPECT_EQ(client->rest(), "");
  EXPECT_EQ(status("/http/cut_off/timeout"), "2");
}

TEST_F(Http, AnOutputIsAStreamOfEventsThatBeginsWithTheOpenOnes) {
  post(R"({"start":1,"end":3,"v":1})");
  Socket client = connect();
  client.send("GET /outputs/a%20%22b HTTP/1.1\r\n\r\n");
  EXPECT_EQ(client.message().fields["content-type"], "text/event-stream");
  post(R"({"$cti":4})");
  pass(15s);
  for (const char* line : {R"(data: {"$edge":"start","start":1,"v":1})", "",
                           R"(data: {"$edge":"end","start":1,"end":3,"v":1})", "", ":", ""})
    EXPECT_EQ(client.line(), line);
}

TEST_F(Http, AForeignPageCanNeitherPostNorRead) {
  for (const char* fields :
       {"Origin: https://example.com\r\n", "Origin: null\r\n", "Origin: http://localhost:3000\r\n",
        "Host: example.com\r\n", "Host: localhost.example.com\r\n"}) {
    EXPECT_EQ(post(kRecord, fields).status(), 403) << fields;
    EXPECT_EQ(request("GET /status", "", fields).status(), 403) << fields;
  }
  EXPECT_EQ(status("/inputs/src/events"), "0");
  options_.access.host_names = {"Example.com"};
  start(kScript);
  EXPECT_EQ(post(kRecord, "Host: example.com:8\r\nOrigin: http://example.com:8\r\n").status(), 200);
}

TEST_F(Http, WithATokenOnlyTheHealthCheckIsOpen) {
  options_.access.token = "sesame";
  start(kScript);
  for (const char* route :
       {"POST /inputs/src", "GET /outputs/out", "GET /status", "GET /metrics"}) {
    for (const char* fields : {"", "Authorization: Bearer sesamE\r\n", "Authorization: sesame\r\n"})
      EXPECT_EQ(request(route, "", fields).status(), 401) << route << fields;
  }
  EXPECT_EQ(request("GET /healthz").status(), 200);
  EXPECT_EQ(post(kRecord, "authorization: bearer sesame\r\n").status(), 200);
}

TEST_F(Http, PromtoolAcceptsTheMetrics) {
  if (shell("command -v promtool").empty()) GTEST_SKIP() << "tools/test.sh fetches promtool";
  const ListeningSocket pager;
  write("hosts.csv", "v\n1\n");
  start(fmt::format(R"(
    CREATE INPUT hosts FROM 'hosts.csv' WITH (shape = 'table', reload = 1s);
    CREATE INPUT "a\""b" (v INT) FROM 'tcp://:0' WITH (time = arrival());
    CREATE INPUT c (v INT) FROM 'udp://:0' WITH (time = arrival());
    CREATE OUTPUT d TO 'tcp://:0' AS SELECT v FROM hosts ANTI JOIN c USING (v);
    CREATE OUTPUT e TO '{}' AS SELECT v FROM "a\""b";)",
                    pager.url("/")));
  connect("a\\\"b").send_and_sync("{\"v\":1}\nx");
  pass(1s);
  write("metrics", request("GET /metrics").body);
  EXPECT_EQ(shell("promtool check metrics <metrics; echo $?"), "0\n");
  for (const char* sample : {R"(whilst_input_events_total{input="a\\\"b"} 1)",
                             R"(whilst_input_rejects_total{input="a\\\"b",kind="bad"} 1)",
                             R"(whilst_webhook_queued_records{output="e"} 2)"})
    EXPECT_THAT(read("metrics"), HasSubstr(sample));
}

class Tls : public Served {
 protected:
  void SetUp() override {
    shell(R"(for name in own other; do
               openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test \
                 -addext subjectAltName=DNS:localhost -keyout $name.key -out $name.pem
             done)");
    options_.certificate_file = path("own.pem");
    options_.key_file = path("own.key");
  }
};

TEST_F(Tls, SendersAndHttpClientsMayUseIt) {
  options_.http = {"https://:0", {}};
  start(kScript, {{"src", "tls://127.0.0.1:0"}});
  EXPECT_THAT(shell(fmt::format(
                  "curl -sS --noproxy '*' --cacert own.pem -d '{}' https://localhost:{}/inputs/src",
                  kRecord, address().port)),
              HasSubstr("\"accepted\":1"));
  EXPECT_EQ(shell(fmt::format(
                R"(coproc openssl s_client -quiet -no_ign_eof -verify_quiet -CAfile own.pem \
                                   -connect 127.0.0.1:{} 2>/dev/null
                                 printf '%s\n' '{}' '{{"$sync":2}}' >&"${{COPROC[1]}}"
                                 head -n 1 <&"${{COPROC[0]}}")",
                address("src").port, kRecord)),
            "{\"$ack\":2}\n");
  Socket plain = connect("src");
  plain.send(std::string(kRecord) + '\n');
  await_log("the TLS handshake failed");
  EXPECT_EQ(read("out.csv"), "time,v\n1,1\n1,1\n");
}

TEST_F(Tls, AKeyThatDoesNotFitIsRefused) {
  options_.key_file = path("other.key");
  EXPECT_THAT([&] { start(kScript); }, throws<RunError>("other.key: cannot load it"));
}

/// A second server, for the first one's webhooks.
class Receiver : public Served {
 public:
  Receiver(const std::string& certificate, const std::string& key) {
    options_.certificate_file = certificate;
    options_.key_file = key;
    options_.http = {"https://:0", {}};
    start(kScript);
  }
  std::string url(std::string_view host) const {
    return fmt::format("https://{}:{}/inputs/src", host, address().port);
  }
  std::string received() const { return read("out.csv"); }

 private:
  void TestBody() override {}
};

TEST_F(Tls, AWebhookGoesOnlyToATrustedServerOfThatName) {
  const Receiver receiver(path("own.pem"), path("own.key"));
  options_.certificate_file = options_.key_file = std::nullopt;
  start(fmt::format(R"(CREATE INPUT src (v INT) WITH (unit = 'ticks');
    CREATE OUTPUT good TO '{0}' WITH (shape = 'point', ca_file = 'own.pem') AS SELECT v FROM src;
    CREATE OUTPUT unknown TO '{0}?' AS SELECT v FROM src;
    CREATE OUTPUT forged TO '{0}??' WITH (ca_file = 'other.pem') AS SELECT v FROM src;
    CREATE OUTPUT misnamed TO '{1}' WITH (ca_file = 'own.pem') AS SELECT v FROM src;)",
                    receiver.url("localhost"), receiver.url("127.0.0.1")));
  request("POST /inputs/src", kRecord);
  await([&] { return count_in(log(), ": SSL") == 3; });
  EXPECT_EQ(count_in(log(), "subject name"), 1U);
  await([&] { return status("/outputs/good/webhook/delivered") == "1"; });
  EXPECT_EQ(receiver.received(), "time,v\n1,1\n");
}

}  // namespace
}  // namespace whilst::test
