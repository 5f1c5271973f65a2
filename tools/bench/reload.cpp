// How long a server with a hundred rules and many live events keeps one output waiting, while
// another is changed.

#include <fstream>

#include "live.hpp"
#include "server_process.hpp"

namespace whilst::bench {
namespace {

constexpr std::size_t kRules = 100;
constexpr std::size_t kMostLiveEvents = 1'000'000;

struct Edit {
  std::string_view name;
  /// The first rule, with a place for a number that differs each time.
  std::string_view rule;
};

constexpr std::array<Edit, 4> kEdits = {{
    {"none", ""},
    {"a threshold", "WHERE key % 100 = 0 GROUP BY key HAVING count(*) > 50 + {}"},
    {"a filter", "WHERE key % 100 = 0 AND value <> {} GROUP BY key HAVING count(*) > 50"},
    {"all events", "WHERE value <> {} GROUP BY key HAVING count(*) > 50"},
}};

class BusyServer {
 public:
  explicit BusyServer(std::size_t live_events) {
    write_first_rule(kEdits[1], 0);
    std::string script = fmt::format(
        "CREATE INPUT l (key INT, value INT) FROM 'tcp://:0' WITH (unit = 'ticks', delay = 0);"
        "CREATE OUTPUT echo TO 'tcp://:0' WITH (shape = 'point') AS "
        "SELECT key FROM l WHERE key < 0; IMPORT '{}';",
        folder_ / "first.sql");
    for (std::size_t rule = 1; rule < kRules; ++rule) {
      script += fmt::format(
          "CREATE OUTPUT rule{0} TO '/dev/null' AS SELECT key FROM l WHERE key % 100 = {0} "
          "GROUP BY key HAVING count(*) > 50;",
          rule);
    }
    server_.emplace(script, std::vector<std::string>{"--state", folder_ / "state"});
    sender_ = Socket::connect(server_->port("l"));
    std::string lines;
    for (; now_ < live_events; ++now_) {
      lines += fmt::format("{{\"start\":{0},\"end\":{1},\"key\":{2},\"value\":{0}}}\n", now_,
                           now_ + 100 * kMostLiveEvents, now_ % 100'000);
    }
    sender_->ask(lines + "{\"$sync\":1}\n", "\n");
    subscriber_ = server_->subscribe("echo");
  }

  /// In milliseconds: the longest that an event takes to come back, from now until the reload is
  /// on disk, or with no edit for a second.
  double longest_wait(const Edit& edit) {
    const bool is_edit = !edit.rule.empty();
    if (is_edit) {
      write_first_rule(edit, ++reloads_);
      server_->hang_up();
    }
    Duration longest{};
    const Steady::time_point began = Steady::now();
    while (is_edit ? reloads_done() < reloads_ : Steady::now() - began < std::chrono::seconds(1)) {
      if (Steady::now() - began > std::chrono::minutes(1))
        throw RunError("there was no reload: " + server_->log());
      const Steady::time_point sent = Steady::now();
      sender_->send(fmt::format("{{\"time\":{},\"key\":-1}}\n", now_++));
      subscriber_->ask("", "\n");
      longest = std::max<Duration>(longest, Steady::now() - sent);
    }
    return std::chrono::duration<double, std::milli>(longest).count();
  }

 private:
  void write_first_rule(const Edit& edit, std::size_t number) const {
    std::ofstream(folder_ / "first.sql")
        << "CREATE OUTPUT rule0 TO '/dev/null' AS SELECT key FROM l "
        << fmt::format(fmt::runtime(edit.rule), number);
  }

  std::size_t reloads_done() const {
    const std::string log = server_->log();
    std::size_t count = 0;
    for (std::size_t at = 0; (at = log.find(": reloaded:", at + 1)) != std::string::npos;) ++count;
    return count;
  }

  TemporaryFolder folder_;
  std::optional<ServerProcess> server_;
  std::optional<Socket> sender_;
  std::optional<Socket> subscriber_;
  std::size_t now_ = 0;
  std::size_t reloads_ = 0;
};

}  // namespace

void measure_reload(const LiveOptions& options) {
  const std::size_t live_events = std::min(options.events, kMostLiveEvents);
  BusyServer server(live_events);
  fmt::print("{:<14}{:>12}{:>18}{:>10}\n", "edit", "live events", "longest wait ms", "at worst");
  for (const Edit& edit : kEdits) {
    std::vector<double> waits;
    while (waits.size() < options.runs) waits.push_back(server.longest_wait(edit));
    std::ranges::sort(waits);
    fmt::print("{:<14}{:>12}{:>18.0f}{:>10.0f}\n", edit.name, live_events, waits[waits.size() / 2],
               waits.back());
  }
}

}  // namespace whilst::bench
