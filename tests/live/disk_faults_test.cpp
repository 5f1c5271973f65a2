// Each fault at each point in turn, under a server with a state folder and a recording.

#include <fmt/core.h>

#include <fstream>
#include <sstream>
#include <thread>

#include "tests/live/faulty_disk.hpp"
#include "tests/live/served.hpp"
#include "tests/support/errors.hpp"

namespace whilst::test {
namespace {

namespace fs = std::filesystem;
using testing::AnyOf;
using testing::HasSubstr;

constexpr int kRounds = 4;
constexpr const char* kFaultScript = R"(
  CREATE INPUT src (side STRING, k INT) FROM 'tcp://:0' WITH (unit = 'ticks', delay = 0);
  CREATE OUTPUT out TO 'out.jsonl' AS
    SELECT l.k, r.side FROM (SELECT k FROM src WHERE side = 'l') l
    LEFT JOIN (SELECT * FROM src WHERE side = 'r') r ON l.k = r.k;)";

/// Events that overlap those of the next round.
std::string round_of(int round) {
  std::string lines;
  for (int i = 0; i < 4; ++i) {
    lines += fmt::format(R"({{"start":{},"end":{},"side":"{}","k":{}}})", 10 * round + i,
                         10 * round + 12 + i, "lrrl"[i], (round + i) % 2) +
             '\n';
  }
  return lines;
}

std::multiset<std::string> lines_of(const std::string& text) {
  std::multiset<std::string> lines;
  std::istringstream stream(text);
  for (std::string line; std::getline(stream, line);) lines.insert(line);
  return lines;
}

class DiskFaults : public Served {
 protected:
  /// Finds the results of each number of rounds, with no state.
  DiskFaults() {
    for (int rounds = 0; rounds <= kRounds; ++rounds) {
      std::string lines;
      for (int round = 0; round < rounds; ++round) lines += round_of(round);
      start(kFaultScript);
      connect("src").send_and_sync(lines);
      expected_.push_back(results());
      clear();
    }
    options_.state = path("state");
  }

  void clear() const {
    for (const char* name : {"state", "recording", "out.jsonl", "new.jsonl"})
      fs::remove_all(path(name));
  }

  std::multiset<std::string> results() {
    connect("src").send_and_sync(R"({"$cti":1000})");
    stop();
    return lines_of(read("out.jsonl"));
  }

  /// With a checkpoint or a reload halfway, and a shutdown. Returns how many rounds were
  /// acknowledged.
  int run_until_error(const FaultyDisk& disk, const std::string& next_script = {}) {
    const auto wait_for = [&](const std::function<bool()>& condition) {
      while (!condition() && !disk.has_given_error()) std::this_thread::yield();
    };
    int rounds = 0;
    std::optional<Socket> sender;
    try {
      start(kFaultScript);
      sender = connect("src");
      for (; rounds < kRounds && !disk.has_given_error(); ++rounds) {
        sender->send(round_of(rounds) + "{\"$sync\":1}\n");
        wait_for([&] { return sender->has_news(); });
        if (!sender->has_news() || !sender->line()) break;
        if (rounds != 1) continue;
        if (!next_script.empty()) {
          edit(next_script);
          const Socket asker = connect();
          asker.send("POST /reload HTTP/1.0\r\n\r\n");
          wait_for([&] { return asker.has_news(); });
          continue;
        }
        pass(options_.checkpoint_period);
        wait_for([&] { return !fs::exists(path("state/log-0000000001")); });
      }
      stop();
      EXPECT_FALSE(disk.has_given_error()) << "the error was not reported";
    } catch (const RunError& error) {
      EXPECT_THAT(error.what(), AnyOf(HasSubstr("No space left"), HasSubstr("Input/output error")));
    }
    crash();
    return rounds;
  }

  std::map<std::string, std::string> files() const {
    std::map<std::string, std::string> all{{path("out.jsonl"), read("out.jsonl")}};
    for (const auto& entry : fs::directory_iterator(path("state")))
      all[entry.path()] = store::read_part(entry.path());
    return all;
  }

  void put_back(const std::map<std::string, std::string>& all) const {
    clear();
    fs::create_directory(path("state"));
    for (const auto& [name, bytes] : all) std::ofstream(name) << bytes;
  }

  /// The files that a crash leaves, with half of the rounds in the checkpoint and half in the log.
  std::map<std::string, std::string> crashed_files() {
    start(kFaultScript);
    for (int round = 0; round < kRounds; ++round) {
      connect("src").send_and_sync(round_of(round));
      if (round == 1) await_checkpoint();
    }
    crash();
    return files();
  }

  std::vector<std::multiset<std::string>> expected_;
};

class AtEachCall : public DiskFaults, public testing::WithParamInterface<Fault> {};

TEST_P(AtEachCall, NothingAcknowledgedIsLostAndNoResultIsWrong) {
  options_.record = {path("recording")};
  int call = 0;
  for (bool is_reached = true; is_reached && !HasFailure(); ++call) {
    SCOPED_TRACE(call);
    clear();
    const auto disk = std::make_shared<FaultyDisk>(GetParam(), call);
    options_.disk = disk;
    const auto rounds = static_cast<std::size_t>(run_until_error(*disk));
    is_reached = disk->has_reached_call();
    disk->settle(path(""));

    options_.disk = std::make_shared<FaultyDisk>(Fault::short_write, INT_MAX);
    start(kFaultScript);
    const std::multiset<std::string> written = results();
    EXPECT_THAT(written,
                AnyOf(expected_[rounds], expected_[std::min<std::size_t>(rounds + 1, kRounds)]));
    EXPECT_EQ(lines_of(replay(kFaultScript, "recording")), written);
  }
  EXPECT_GT(call, 40);
}

TEST_P(AtEachCall, OfAReloadEitherScriptGoesOn) {
  options_.record = {path("recording")};
  const std::string next =
      std::string(kFaultScript) +
      "CREATE OUTPUT new TO 'new.jsonl' AS SELECT DISTINCT k FROM lasting(src, 99)";
  int call = 0;
  for (bool is_reached = true; is_reached && !HasFailure(); ++call) {
    SCOPED_TRACE(call);
    clear();
    const auto disk = std::make_shared<FaultyDisk>(GetParam(), call);
    options_.disk = disk;
    const auto rounds = static_cast<std::size_t>(run_until_error(*disk, next));
    is_reached = disk->has_reached_call();
    disk->settle(path(""));

    options_.disk = std::make_shared<FaultyDisk>(Fault::short_write, INT_MAX);
    start(call % 2 == 0 ? next : kFaultScript);
    EXPECT_THAT(results(),
                AnyOf(expected_[rounds], expected_[std::min<std::size_t>(rounds + 1, kRounds)]));
    const std::string added = fs::exists(path("new.jsonl")) ? read("new.jsonl") : "";
    EXPECT_EQ(count_in(added, R"("$edge":"start")"), count_in(added, R"("$edge":"end")")) << added;
    EXPECT_LE(count_in(added, "\n"), 4);
  }
  EXPECT_GT(call, 40);
}

INSTANTIATE_TEST_SUITE_P(Faults, AtEachCall,
                         testing::Values(Fault::short_write, Fault::failed_sync, Fault::full_disk,
                                         Fault::power_loss, Fault::torn_write));

TEST_F(DiskFaults, AFlippedBitIsRefusedAndChangesNothingUnlessNoDataFollows) {
  const std::map<std::string, std::string> whole = crashed_files();
  int refusals = 0;
  for (const auto& [name, bytes] : whole) {
    for (std::size_t at = 0; at < bytes.size() && name != path("out.jsonl") && !HasFailure();
         at += 1 + at / 64) {
      SCOPED_TRACE(name + ' ' + std::to_string(at));
      std::map<std::string, std::string> damaged = whole;
      damaged[name][at] ^= static_cast<char>(1 << at % 8);
      put_back(damaged);
      try {
        start(kFaultScript);
        EXPECT_THAT(log(), HasSubstr("torn tail"));
        EXPECT_EQ(results(), expected_[kRounds]);
      } catch (const RunError& error) {
        ++refusals;
        EXPECT_THAT(error.what(), HasSubstr(name));
        EXPECT_EQ(files(), damaged);
      }
    }
  }
  EXPECT_GT(refusals, 200);
}

TEST_F(DiskFaults, ALogThatIsCutAnywhereGivesTheResultsOfSomeRounds) {
  const std::map<std::string, std::string> whole = crashed_files();
  const auto& [name, bytes] = *whole.rbegin();
  constexpr std::size_t kHeadBytes = 96;
  std::set<std::multiset<std::string>> seen;
  for (std::size_t size = kHeadBytes; size <= bytes.size(); size += 23) {
    put_back(whole);
    fs::resize_file(name, size);
    start(kFaultScript);
    seen.insert(results());
  }
  EXPECT_EQ(seen, std::set(expected_.begin() + 2, expected_.end()));
  EXPECT_THAT(log(), HasSubstr("torn tail"));
}

TEST_F(DiskFaults, AMissingFileIsRefused) {
  const std::map<std::string, std::string> whole = crashed_files();
  for (const char* name : {"state/checkpoint", "state/log-0000000002"}) {
    put_back(whole);
    fs::remove(path(name));
    EXPECT_THAT([&] { start(kFaultScript); }, throws<RunError>("is missing"));
  }
}

}  // namespace
}  // namespace whilst::test
