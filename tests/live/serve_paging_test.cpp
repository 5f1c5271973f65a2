// What Alertmanager, Slack, PagerDuty and other receivers are sent, and the gauges.

#include <fmt/core.h>

#include <cstdlib>
#include <nlohmann/json.hpp>

#include "tests/live/restart.hpp"
#include "tests/support/errors.hpp"

namespace whilst::test {
namespace {

using nlohmann::json;
using testing::HasSubstr;
using testing::Not;

constexpr const char* kRatios =
    "CREATE INPUT src (route STRING, ratio DOUBLE) WITH (advance = 'manual');";

std::string ratio_of(int start, int end, const std::string& route, double ratio) {
  return json{{"start", time_at(start)}, {"end", time_at(end)}, {"route", route}, {"ratio", ratio}}
             .dump() +
         '\n';
}

std::string cti_at(int second) { return json{{"$cti", time_at(second)}}.dump() + '\n'; }

json next_post(const ListeningSocket& receiver, std::string_view status = "200 OK",
               std::string_view reply = "") {
  Socket caller = receiver.accept();
  const HttpMessage post = caller.message();
  caller.send(fmt::format("HTTP/1.1 {}\r\nConnection: close\r\nContent-Length: {}\r\n\r\n{}",
                          status, reply.size(), reply));
  return json::parse(post.body);
}

void set_variable(const char* name, const std::string& value) {
  ::setenv(name, value.c_str(), 1);  // NOLINT(concurrency-mt-unsafe): no server runs yet.
}

TEST_F(Served, AlertmanagerGetsUpdatesAndOpenAlertsAgainAndOneThatIsDownHoldsUpNoOther) {
  options_.state = path("state");
  const auto post = [&](const std::string& lines) { request("POST /inputs/src", lines); };
  const ListeningSocket silent;
  const ListeningSocket manager;
  const std::string script = fmt::format(
      "{} CREATE OUTPUT errors TO '{}, {}' WITH (format = 'alertmanager', annotations = 'ratio') "
      "AS SELECT * FROM src;",
      kRatios, silent.url("/"), manager.url("/api/v2/alerts"));
  const auto alert = [](const char* ratio, int end) {
    return json::array({{{"labels", {{"alertname", "errors"}, {"route", "/a"}}},
                         {"annotations", {{"ratio", ratio}}},
                         {"startsAt", time_at(0)},
                         {"endsAt", time_at(end)}}});
  };
  start(script);
  post(ratio_of(0, 10, "/a", 0.5) + cti_at(10));
  EXPECT_EQ(next_post(manager), alert("0.5", 240));
  post(ratio_of(10, 20, "/a", 0.7) + cti_at(15));
  EXPECT_EQ(next_post(manager), alert("0.7", 240));
  pass(1min);
  EXPECT_EQ(next_post(manager), alert("0.7", 300));
  request("POST /inputs/src");
  crash();
  start(script);
  EXPECT_EQ(next_post(manager), alert("0.7", 300));
  post(cti_at(30));
  EXPECT_EQ(next_post(manager, "503 Busy"), alert("0.7", 20));
  await_log("it answered 503");
  pass(1s);
  EXPECT_EQ(next_post(manager), alert("0.7", 20));
}

TEST_F(Served, AfterARestartWithAnotherScriptAlertmanagerHearsOfWhatStaysAndWhatHasGone) {
  options_.state = path("state");
  const ListeningSocket staying;
  const ListeningSocket going;
  const auto output = [](const char* name, const ListeningSocket& manager) {
    return fmt::format(
        "CREATE OUTPUT {} TO '{}' WITH (format = 'alertmanager') AS SELECT route FROM src;", name,
        manager.url("/"));
  };
  start(kRatios + output("stays", staying) + output("goes", going));
  request("POST /inputs/src", ratio_of(0, 999, "/a", 0.5) + cti_at(10));
  for (const ListeningSocket* manager : {&staying, &going}) next_post(*manager);
  stop();
  start(kRatios + output("stays", staying));
  EXPECT_EQ(next_post(staying)[0]["endsAt"], time_at(240));
  while (next_post(going)[0]["endsAt"] != time_at(10)) pass(0s);
  pass(1min);
  EXPECT_EQ(next_post(going)[0]["endsAt"], time_at(10));
}

TEST_F(Served, ThePointsOfALogEndThoughNothingFollows) {
  start(
      "CREATE INPUT src WITH (format = 'logfmt'); CREATE OUTPUT out TO 'out.csv' AS SELECT msg "
      "FROM src;");
  request("POST /inputs/src", "msg=boom");
  EXPECT_EQ(count_in(read("out.csv"), "boom"), 2);
}

TEST_F(Served, AQuietLogHasNotStalledWhileItsDefaultsAreYetToMoveIt) {
  start(
      "CREATE INPUT src WITH (format = 'logfmt'); CREATE OUTPUT out TO 'out.csv' AS SELECT "
      "DISTINCT msg FROM src;");
  request("POST /inputs/src", "msg=boom");
  for (int second = 0; second < 20; ++second, pass(1s))
    EXPECT_EQ(status("/outputs/out/stalled"), "false");
}

TEST_F(Served, SlackIsToldFiringFromResolvedAndDataMakesNoMention) {
  const ListeningSocket slack;
  set_variable("TEST_SLACK_URL", slack.url("/services/very-secret-path"));
  options_.state = path("state");
  start(
      fmt::format("{} CREATE OUTPUT errors TO 'env://TEST_SLACK_URL' WITH (format = 'slack', key = "
                  "'route') AS SELECT * FROM src;",
                  kRatios));
  const std::string route = "<!channel> & <http://x|y>";
  request("POST /inputs/src",
          ratio_of(0, 10, route, 0.5) + ratio_of(10, 20, route, 0.7) + cti_at(30));
  const std::string values =
      "errors: route=&lt;!channel&gt; &amp; &lt;http://x|y&gt;, ratio=0.5\nSince " + time_at(0);
  const json firing = next_post(slack);
  EXPECT_EQ(firing["text"], "[FIRING] " + values);
  EXPECT_EQ(firing["mrkdwn"], false);
  EXPECT_EQ(firing["blocks"][0]["text"]["type"], "plain_text");
  EXPECT_EQ(next_post(slack)["text"], "[RESOLVED] " + values + ", until " + time_at(20));
  EXPECT_THAT(status("") + log(), Not(HasSubstr("very-secret")));
  stop();
  EXPECT_EQ(shell("grep -rl very-secret state"), "");
  EXPECT_THAT(
      [&] {
        start(
            "CREATE INPUT src (v INT); CREATE OUTPUT o TO 'https://hooks.slack.com/services/x' "
            "WITH (format = 'slack') AS SELECT * FROM src");
      },
      throws<QueryError>("env://"));
}

TEST_F(Served, PagerDutyGetsOneKeyForAnAlertAndItsSecretIsKeptNowhere) {
  const ListeningSocket pager;
  const std::string secret = "0123456789abcdef0123456789abcdef";
  set_variable("TEST_ROUTING_KEY", secret);
  options_.state = path("state");
  options_.checkpoint_period = 0s;
  start(fmt::format(
      "{} CREATE OUTPUT errors TO '{}' WITH (format = 'pagerduty', routing_key = "
      "'TEST_ROUTING_KEY', key = 'route') AS SELECT *, 'Critical' AS severity FROM src;",
      kRatios, pager.url("/v2/enqueue")));
  request("POST /inputs/src", ratio_of(0, 10, "/a", 0.5) + ratio_of(5, 99, "/b", 0.5) +
                                  ratio_of(20, 99, "/a", 0.9) + cti_at(30));
  await_checkpoint();
  EXPECT_EQ(shell("grep -rl " + secret + " state"), "");
  std::vector<json> events;
  while (events.size() < 4) events.push_back(next_post(pager, "202 Accepted"));
  EXPECT_EQ(events[0]["routing_key"], secret);
  EXPECT_EQ(events[0]["payload"]["severity"], "critical");
  EXPECT_EQ(events[0]["payload"]["custom_details"]["ratio"], 0.5);
  EXPECT_NE(events[1]["dedup_key"], events[0]["dedup_key"]);
  EXPECT_EQ(events[2], (json{{"routing_key", secret},
                             {"event_action", "resolve"},
                             {"dedup_key", events[0]["dedup_key"]}}));
  EXPECT_EQ(events[3]["dedup_key"], events[0]["dedup_key"]);
  EXPECT_THAT(
      reload(fmt::format(
          "{} CREATE OUTPUT errors TO '{}' WITH (format = 'pagerduty') AS SELECT * FROM src;",
          kRatios, pager.url("/"))),
      HasSubstr("give the output another name"));
}

TEST_F(Served, ABodyIsAnExpressionOverTheRecord) {
  const ListeningSocket hook;
  start(fmt::format(
      R"({} CREATE OUTPUT errors TO '{}' WITH (body = json_object('state', CASE edge WHEN 'start' THEN 'on' ELSE 'off' END,
      'at', coalesce("end", start), 'tags', json_array(route, ratio * 100, wait * 2, labels->'k'))) AS
      SELECT *, 90s AS wait, json_object('k', 1) AS labels FROM src;)",
      kRatios, hook.url("/")));
  request("POST /inputs/src", ratio_of(0, 10, "\"/a", 0.5) + cti_at(30));
  const json tags = json::array({"\"/a", 50.0, 180, 1});
  EXPECT_EQ(next_post(hook), (json{{"state", "on"}, {"at", time_at(0)}, {"tags", tags}}));
  EXPECT_EQ(next_post(hook), (json{{"state", "off"}, {"at", time_at(10)}, {"tags", tags}}));
}

TEST_P(Restart, TheLiveRowsAreGauges) {
  const std::string script = fmt::format(
      "{} CREATE OUTPUT errors WITH (format = 'prometheus', key = 'code') AS SELECT route, 500 AS "
      "code, ratio FROM src;"
      "CREATE OUTPUT routes WITH (format = 'prometheus') AS SELECT route FROM src;",
      kRatios);
  const auto gauges = [&] {
    pass(0s);
    pass(0s);
    write("metrics", request("GET /metrics").body);
    return shell("promtool check metrics <metrics; grep -v '^#\\|^whilst_' metrics");
  };
  start(script);
  post(ratio_of(0, 10, "gone", 0.1) + ratio_of(0, 99, "\"a\n", 0.5) +
       ratio_of(5, 99, "\"a\n", 0.7) + cti_at(30));
  const std::string expected = R"(errors_ratio{code="500",route="\"a\n"} 0.7)"
                               "\n"
                               R"(routes{route="\"a\n"} 2)"
                               "\n";
  EXPECT_EQ(gauges(), expected);
  end_run();
  start(script);
  EXPECT_EQ(gauges(), expected);
  post(cti_at(100));
  EXPECT_EQ(gauges(), "");
  EXPECT_THAT(
      reload(script +
             "CREATE OUTPUT errors_ratio WITH (format = 'prometheus') AS SELECT route FROM src"),
      HasSubstr("two gauges"));
}

}  // namespace
}  // namespace whilst::test
