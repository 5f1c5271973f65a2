#include <fmt/core.h>

#include <cstdlib>

#include "tests/live/served.hpp"
#include "tests/support/errors.hpp"

namespace whilst::test {
namespace {

using testing::HasSubstr;

class Webhooks : public Served {
 protected:
  void start_with(std::string_view options = "") {
    start(fmt::format(R"(CREATE INPUT src (v INT) WITH (unit = 'ticks');
                         CREATE OUTPUT out TO '{}' WITH (shape = 'point' {}) AS SELECT v FROM src;)",
                      pager_.url("/page?key=secret"), options));
  }
  static std::string record(int value) { return fmt::format(R"({{"time":1,"v":{}}})", value); }
  void send(std::initializer_list<int> values) const {
    std::string lines;
    for (const int value : values) lines += record(value) + '\n';
    request("POST /inputs/src", lines);
  }
  static HttpMessage answer(Socket& call, int status) {
    HttpMessage request = call.message();
    call.send(fmt::format("HTTP/1.1 {} So\r\nContent-Length: 2\r\n\r\nok", status));
    return request;
  }
  void await_count(const std::string& name, int count) {
    await([&] { return status("/outputs/out/webhook/" + name) == std::to_string(count); });
  }

  ListeningSocket pager_;
};

TEST_F(Webhooks, TheServerIsNotHealthyWhileRecordsAreHeldOrLatelyLost) {
  start_with();
  send({1});
  Socket call = pager_.accept();
  answer(call, 503);
  await_count("failures", 1);
  EXPECT_EQ(status("/problems/0/reason"), R"("1 record queued for its webhook: it answered 503")");
  pass(1s);
  answer(call, 200);
  await_count("delivered", 1);
  EXPECT_EQ(status("/healthy"), "true");

  send({2, 3});
  answer(call, 400);
  answer(call, 200);
  answer(call, 400);
  await_count("failures", 3);
  EXPECT_EQ(status("/problems/0/kind"), R"("webhook_held")");
  pass(5s);
  answer(call, 400);
  await_count("dropped", 1);
  pass(4min);
  const std::string metrics = request("GET /metrics").body;
  EXPECT_THAT(metrics, testing::HasSubstr("\nwhilst_healthy 0\n"));
  EXPECT_THAT(metrics, testing::HasSubstr(R"(problem{output="out",kind="webhook_dropped"} 1)"));
  pass(1min);
  EXPECT_EQ(status("/healthy"), "true");
}

TEST_F(Webhooks, EachRecordIsOnePostInOrderWithAKeyOfItsOwn) {
  ::setenv("WHILST_TEST_AUTH", "Bearer abc", 1);  // NOLINT(concurrency-mt-unsafe): no thread yet.
  start_with(", headers = 'Authorization=WHILST_TEST_AUTH'");
  send({1, 2, 1});
  Socket call = pager_.accept();
  std::set<std::string> keys;
  for (const int value : {1, 2, 1}) {
    HttpMessage post = answer(call, 200);
    EXPECT_EQ(post.first_line, "POST /page?key=secret HTTP/1.1");
    EXPECT_EQ(post.fields["authorization"], "Bearer abc");
    EXPECT_EQ(post.body, record(value));
    keys.insert(post.fields["idempotency-key"]);
  }
  EXPECT_EQ(keys.size(), 3);
  await_count("delivered", 3);

  start_with();
  send({2});
  Socket after_restart = pager_.accept();
  EXPECT_TRUE(keys.contains(answer(after_restart, 200).fields["idempotency-key"]));
}

TEST_F(Webhooks, AFailureIsTriedAgainAfterLongerAndLongerWaits) {
  start_with();
  send({1, 2});
  Socket call = pager_.accept();
  const std::string key = answer(call, 503).fields["idempotency-key"];
  int failures = 1;
  for (const Duration wait : {100ms, 200ms, 400ms}) {
    await_count("failures", failures);
    pass(wait);
    EXPECT_EQ(answer(call, failures++ < 3 ? 429 : 200).fields["idempotency-key"], key);
  }
  EXPECT_EQ(answer(call, 200).body, record(2));
  EXPECT_THAT(log(), HasSubstr("it answered 429; trying again in 400ms"));
  EXPECT_THAT(log(), testing::Not(HasSubstr("secret")));
}

TEST_F(Webhooks, ARecordThatIsRefusedDoesNotHoldUpTheRestAndEndsInTheRejects) {
  options_.rejects = {path("rejects"), {}};
  for (const int refusal : {301, 400, 403, 404, 409, 413, 422}) {
    start_with();
    send({1, 2});
    Socket call = pager_.accept();
    answer(call, refusal);
    EXPECT_EQ(answer(call, 200).body, record(2));
    EXPECT_EQ(answer(call, refusal).body, record(1));
    await_count("failures", 2);
    pass(5s);
    const std::string key = answer(call, refusal).fields["idempotency-key"];
    await_count("dropped", 1);
    stop();
    EXPECT_EQ(shell("cat rejects; rm rejects"),
              fmt::format(R"({{"output":"out","kind":"undelivered","reason":"the webhook refused )"
                          R"(it, and took others","status":{},"reply":"ok","key":"{}",)"
                          R"("text":"{{\"time\":1,\"v\":1}}"}})"
                          "\n",
                          refusal, key));
  }
}

TEST_F(Webhooks, ARecordThatAlwaysGets500IsSetAsideToo) {
  start_with();
  send({1, 2});
  Socket call = pager_.accept();
  for (int failures = 1; failures < 3; ++failures) {
    EXPECT_EQ(answer(call, 500).body, record(1));
    await_count("failures", failures);
    pass(1s);
  }
  EXPECT_EQ(answer(call, 500).body, record(1));
  EXPECT_EQ(answer(call, 200).body, record(2));
}

TEST_F(Webhooks, AnAlertsEndWaitsBehindItsRefusedStart) {
  start(fmt::format(R"(CREATE INPUT src (v INT) WITH (unit = 'ticks');
                       CREATE OUTPUT out TO '{}' AS SELECT v FROM src;)",
                    pager_.url("/")));
  request("POST /inputs/src", R"([{"start":1,"end":2,"v":1},{"start":3,"end":null,"v":2}])");
  Socket call = pager_.accept();
  const std::string start = answer(call, 409).body;
  EXPECT_EQ(answer(call, 200).body, R"({"$edge":"start","start":3,"v":2})");
  EXPECT_EQ(answer(call, 200).body, start);
  EXPECT_EQ(answer(call, 200).body, R"({"$edge":"end","start":1,"end":2,"v":1})");
  await_count("queued", 0);
  EXPECT_EQ(status("/healthy"), "true");
}

TEST_F(Webhooks, AReceiverThatRefusesEverythingLosesNothingAndLaterGetsAllInOrder) {
  start_with();
  send({1, 2, 3});
  Socket call = pager_.accept();
  for (const int value : {1, 2, 3}) EXPECT_EQ(answer(call, 400).body, record(value));
  int failures = 3;
  for (const int other : {2, 3, 2, 3}) {
    await_count("failures", failures);
    pass(1h);
    for (const int value : {1, other}) EXPECT_EQ(answer(call, 400).body, record(value));
    failures += 2;
  }
  await_count("failures", failures);
  pass(100ms);
  send({4});
  for (const int value : {1, 2, 3, 4}) EXPECT_EQ(answer(call, 200).body, record(value));
  await_count("delivered", 4);
  EXPECT_EQ(status("/outputs/out/webhook/dropped"), "0");
}

TEST_F(Webhooks, ARecordThatIsSetAsideIsKeptAcrossACrash) {
  options_.state = path("state");
  start_with();
  send({1});
  Socket call = pager_.accept();
  answer(call, 403);
  await_count("failures", 1);
  await_checkpoint();
  answer(call, 403);
  await_count("failures", 2);
  crash();
  start_with();
  call = pager_.accept();
  EXPECT_EQ(answer(call, 200).body, record(1));
}

TEST_F(Webhooks, ItWaitsForAsLongAsTheReceiverAsks) {
  start_with();
  send({1});
  Socket call = pager_.accept();
  call.message();
  call.send("HTTP/1.1 429 Slow down\r\nRetry-After: 120\r\nContent-Length: 0\r\n\r\n");
  await_log("it answered 429; trying again in 2m");
  pass(119s);
  EXPECT_THAT(status("/problems/0/reason"), HasSubstr("429"));
  EXPECT_FALSE(call.has_news());
  pass(1s);
  EXPECT_EQ(answer(call, 200).body, record(1));
}

TEST_F(Webhooks, ARefusalThatAsksForAWaitHoldsUpNoOther) {
  start_with();
  send({1, 2});
  Socket call = pager_.accept();
  call.message();
  call.send("HTTP/1.1 403 No\r\nRetry-After: 120\r\nContent-Length: 0\r\n\r\n");
  EXPECT_EQ(answer(call, 200).body, record(2));
  await_count("delivered", 1);
  pass(119s);
  send({3});
  EXPECT_EQ(answer(call, 200).body, record(3));
  await_count("delivered", 2);
  pass(1s);
  EXPECT_EQ(answer(call, 200).body, record(1));
}

TEST_F(Webhooks, ALongRecordMayBeRefusedBeforeItIsSent) {
  start(fmt::format(R"(CREATE INPUT src (s STRING) WITH (unit = 'ticks');
                       CREATE OUTPUT out TO '{}' WITH (shape = 'point') AS SELECT s FROM src;)",
                    pager_.url("/")));
  request("POST /inputs/src",
          fmt::format(R"([{{"time":1,"s":"{}"}},{{"time":1,"s":"b"}}])", repeated("a", 900'000)));
  {
    Socket call = pager_.accept();
    call.line();
    call.send("HTTP/1.1 413 Too long\r\nConnection: close\r\nContent-Length: 0\r\n\r\n");
  }
  Socket call = pager_.accept();
  EXPECT_EQ(answer(call, 200).body, R"({"time":1,"s":"b"})");
}

TEST_F(Webhooks, AProxyIsTakenFromTheEnvironment) {
  // NOLINTBEGIN(concurrency-mt-unsafe): no thread yet.
  for (const char* name : {"https_proxy", "no_proxy", "NO_PROXY"}) ::unsetenv(name);
  ::setenv("HTTPS_PROXY", pager_.url("").c_str(), 1);
  start(R"(CREATE INPUT src (v INT) WITH (unit = 'ticks');
           CREATE OUTPUT out TO 'https://pager.invalid/page' AS SELECT v FROM src;)");
  send({1});
  EXPECT_EQ(pager_.accept().line(), "CONNECT pager.invalid:443 HTTP/1.1");
  crash();
  ::unsetenv("HTTPS_PROXY");
  // NOLINTEND(concurrency-mt-unsafe)
}

TEST_F(Webhooks, ASlowOneIsUnhealthyAndWhatItHasNotTakenAtTheStopGoesToTheRejects) {
  options_.rejects = {path("rejects"), {}};
  start_with();
  send({1, 2, 3, 4, 5, 6});
  Socket call = pager_.accept();
  for (int delivered = 1; delivered <= 4; ++delivered) {
    EXPECT_EQ(status("/healthy"), "true");
    call.message();
    pass(8s);
    call.send("HTTP/1.1 204 No Content\r\n\r\n");
    await_count("delivered", delivered);
  }
  EXPECT_THAT(status("/problems/0/reason"), HasSubstr("it is over 30s behind"));
  stop();
  EXPECT_EQ(count_in(read("rejects"), "the server stopped before the webhook took it"), 2);
}

TEST_F(Webhooks, AServerMayHangUpBetweenPostsOrAfterAnInterimAnswer) {
  start_with();
  for (const char* reply : {"HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 204 No Content\r\n\r\n",
                            "HTTP/1.0 200 OK\r\n\r\nthanks", "HTTP/1.1 204 No Content\r\n\r\n"}) {
    send({1});
    Socket call = pager_.accept();
    call.message();
    call.send(reply);
  }
  await_count("delivered", 3);
  EXPECT_EQ(status("/outputs/out/webhook/failures"), "0");
}

TEST_F(Webhooks, ADeadOneTimesOutAndLosesItsOldestRecords) {
  options_.rejects = {path("rejects"), {}};
  start_with(", queue_limit = '1K'");
  send({0});
  const Socket unanswered = pager_.accept();
  for (int value = 1; value < 50; ++value) send({value});
  pass(serve::kWebhookTime);
  await_count("failures", 1);
  EXPECT_EQ(status("/outputs/out/webhook/problem"), R"("no answer within 10s")");
  EXPECT_FALSE(pager_.has_caller());
  const int dropped = std::stoi(status("/outputs/out/webhook/dropped"));
  EXPECT_GT(dropped, 30);
  EXPECT_LT(count_in(log(), "the oldest records are dropped"), 6);

  pass(100ms);
  Socket call = pager_.accept();
  EXPECT_EQ(count_in(read("rejects"), "past `queue_limit`"), dropped);
  EXPECT_EQ(answer(call, 200).body, record(0));
  for (int value = dropped + 1; value < 50; ++value)
    EXPECT_EQ(answer(call, 200).body, record(value));
}

TEST_F(Webhooks, HeadersMustBeInTheEnvironment) {
  EXPECT_THAT([&] { start_with(", headers = 'A=WHILST_TEST_UNSET'"); },
              throws<QueryError>("`WHILST_TEST_UNSET` is not in the environment"));
  EXPECT_THAT([&] { start_with(", headers = 'Authorization: Bearer abc'"); },
              throws<QueryError>("names the environment variable"));
  ::setenv("WHILST_TEST_TWO", "a\r\nB: c", 1);  // NOLINT(concurrency-mt-unsafe): no thread yet.
  EXPECT_THAT([&] { start_with(", headers = 'A=WHILST_TEST_TWO'"); },
              throws<QueryError>("holds a line break"));
}

}  // namespace
}  // namespace whilst::test
