// What each release has stored must open in every later one. The folders of tests/stored are never
// changed: a new version of a format gets a new folder, and a test of its own.

#include <fmt/core.h>

#include "tests/live/served.hpp"

namespace whilst::test {
namespace {

using testing::HasSubstr;

/// The server was stopped once and then killed, so there is a checkpoint and a log.
class StoredVersion1 : public Served {
 protected:
  StoredVersion1() {
    std::filesystem::copy(source("tests/stored/1"), path(""),
                          std::filesystem::copy_options::recursive);
  }
};

// Version 1 wrote the same edges, but not in order of time.
TEST_F(StoredVersion1, TheRecordingReplaysToWhatTheServerWrote) {
  EXPECT_EQ(
      shell(
          R"(whilst run query.sql --replay recording -o joined=j.csv -o listed=l.csv 2>/dev/null | wc -l
                     cmp <(sort j.csv) <(sort joined.csv) && cmp l.csv listed.csv && echo same)"),
      "9\nsame\n");
  EXPECT_THAT(replay("CREATE INPUT jobs (note STRING); SELECT * FROM jobs", "recording"),
              HasSubstr(R"({"$edge":"start","start":"2026-01-01T00:00:03Z","note":"unread"})"));
}

TEST_F(StoredVersion1, TheStateGoesOn) {
  const ListeningSocket pager;
  const std::string joined = shell("sort joined.csv");
  const std::string listed = read("listed.csv");
  std::string script = read("query.sql");
  script.insert(script.find("paged") + 5, fmt::format(" TO '{}'", pager.url("/")));
  options_.state = path("state");
  start(script);
  EXPECT_EQ(status("/outputs/paged/webhook/queued"), "9");
  EXPECT_EQ(pager.accept().message().body,
            R"({"$edge":"start","start":"2026-01-01T00:00:04Z","host":"a","level":0})");
  EXPECT_EQ(shell("sort joined.csv"), joined);
  EXPECT_EQ(read("listed.csv"), listed);

  const std::string cti = R"({"$cti":"2026-01-01T00:01:00Z"})";
  connect("jobs").send_and_sync(R"({"$edge":"end","$id":"j","end":"2026-01-01T00:00:50Z"})"
                                "\n" +
                                cti);
  connect("alarms").send_and_sync(cti);
  const std::string ends =
      shell("grep ^end joined.csv | sed 's/2026-01-01T00:00://g' | sort | tail -9");
  EXPECT_EQ(ends,
            "end,20Z,22Z,a,6,5.25,9\nend,21Z,23Z,b,4,12.0,5\nend,22Z,24Z,a,4,3.5,9\n"
            "end,23Z,25Z,b,2,6.0,5\nend,24Z,30Z,a,2,1.75,9\nend,25Z,45Z,b,2,6.0,\n"
            "end,30Z,35Z,a,1,1.5,9\nend,35Z,40Z,a,1,1.5,\nend,45Z,50Z,b,1,2.0,\n");
}

/// A query that is planned otherwise today: it has a HAVING with no key, and two outputs that read
/// different columns. The server was stopped once and then killed.
class StoredVersion1Plan : public Served {
 protected:
  StoredVersion1Plan() {
    std::filesystem::copy(source("tests/stored/1-plan"), path(""),
                          std::filesystem::copy_options::recursive);
    options_.state = path("state");
  }
};

TEST_F(StoredVersion1Plan, TheStateGoesOnUnderThePlanThatSavedIt) {
  start(read("query.sql"));
  EXPECT_THAT(log(), HasSubstr("goes on under the plan that saved it"));
  connect("hits").send_and_sync(R"({"$cti":40})");
  stop();
  start(read("query.sql"));
  connect("hits").send_and_sync(R"({"time":41,"host":"c","ms":3})"
                                "\n"
                                R"({"$cti":60})");
  EXPECT_EQ(read("few.csv"), "start,end,n\n0,10,1\n20,30,2\n40,50,1\n");
  EXPECT_EQ(read("slow.csv"), "start,end,ms\n1,2,5\n21,22,7\n22,23,9\n41,42,3\n");
}

TEST_F(StoredVersion1Plan, AResetTakesUpTheNewPlan) {
  options_.on_change = serve::OnChange::reset;
  start(read("query.sql"));
  connect("hits").send_and_sync(R"({"time":41,"host":"c","ms":"?"})"
                                "\n"
                                R"({"$cti":60})");
  EXPECT_THAT(read("few.csv"), testing::EndsWith("40,50,1\n"));
}

}  // namespace
}  // namespace whilst::test
