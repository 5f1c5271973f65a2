// `whilst serve --state`, killed in the middle of an outer join that it writes to a file, and of
// reloads of another output.

#include <fstream>
#include <random>

#include "server_process.hpp"
#include "wire.hpp"

namespace whilst::bench {
namespace {

using std::chrono::microseconds;

/// Sends one input's events in bursts, each with a `$sync`, after those that were acknowledged.
class Sender {
 public:
  Sender(const ServerProcess& server, const std::string& input, std::span<const Sent> events,
         std::size_t acknowledged)
      : socket_(Socket::connect(server.port(input))),
        events_(events),
        sent_(acknowledged),
        acknowledged_(acknowledged),
        unsent_(fmt::format("{{\"$sender\":\"bench\",\"$seq\":{}}}\n", sent_ + 1)) {}

  std::size_t acknowledged() const { return acknowledged_; }

  /// It goes no further than event `limit`.
  void work(std::size_t limit) {
    constexpr std::size_t kBurst = 500;
    if (unsent_.empty() && sent_ < std::min(limit, events_.size())) {
      const std::size_t end = std::min({sent_ + kBurst, limit, events_.size()});
      for (; sent_ < end; ++sent_) unsent_ += line_of(events_[sent_]);
      unsent_ += fmt::format("{{\"$sync\":{}}}\n", sent_);
    }
    const std::optional<std::size_t> count = socket_.send(unsent_);
    if (!count) throw RunError("the server has hung up");
    unsent_.erase(0, *count);
    take_acks();
  }

  /// Those that have come.
  void take_acks() {
    std::array<char, 4096> room{};
    while (const std::size_t count = socket_.receive(room).value_or(0))
      replies_.append(room.data(), count);
    for (std::size_t end = 0; (end = replies_.find('\n')) != std::string::npos;) {
      acknowledged_ = std::stoull(replies_.substr(replies_.find(':') + 1));
      replies_.erase(0, end + 1);
    }
  }

  void send_last_cti() const { socket_.ask(last_cti().append(kSync), "\n"); }

 private:
  Socket socket_;
  std::span<const Sent> events_;
  std::size_t sent_;
  std::size_t acknowledged_;
  std::string unsent_;
  std::string replies_;
};

class Trial {
 public:
  Trial(std::string_view workload, std::size_t events_in_each, std::vector<std::string> flags)
      : workload_(*std::ranges::find(workloads(), workload, &Workload::name)),
        inputs_(make_inputs(workload_, events_in_each)),
        flags_(std::move(flags)) {
    flags_.insert(flags_.end(), {"--state", folder_ / "state"});
    std::ofstream(folder_ / "other.sql") << "";
    for (const Sent& event : inputs_.merged) sides_.at(event.is_right ? 1 : 0).push_back(event);
  }

  /// Returns how long the server took to be ready. Throws if it has lost what it acknowledged.
  Duration start() {
    const Steady::time_point began = Steady::now();
    server_.emplace(
        fmt::format("{};\nIMPORT '{}'", script_of(live_queries()[0].sql, folder_ / "out.jsonl"),
                    folder_ / "other.sql"),
        flags_);
    const Duration time = Steady::now() - began;
    const nlohmann::json inputs = server_->status()["inputs"];
    std::vector<Sender> senders;
    for (const std::size_t side : {0U, 1U}) {
      const std::string input = side == 0 ? "l" : "r";
      const std::size_t acknowledged = senders_.empty() ? 0 : senders_[side].acknowledged();
      const std::size_t taken = inputs[input]["events"];
      if (taken < acknowledged)
        throw RunError("acknowledged events are missing: " + server_->log());
      sent_again_ += taken - acknowledged;
      senders.emplace_back(*server_, input, sides_.at(side), acknowledged);
    }
    senders_ = std::move(senders);
    return time;
  }

  /// Until each input has had `limit` events acknowledged, or the time is up.
  void send(std::size_t limit, Duration longest = std::chrono::minutes(10)) {
    const Steady::time_point deadline = Steady::now() + longest;
    while (Steady::now() < deadline && acknowledged() < limit) {
      for (Sender& sender : senders_) sender.work(limit);
    }
  }
  std::size_t acknowledged() const {
    return std::min(senders_[0].acknowledged(), senders_[1].acknowledged());
  }

  /// It does not wait for the reload.
  void edit_other_output(std::uint64_t key) {
    std::ofstream(folder_ / "other.sql")
        << fmt::format("CREATE OUTPUT other TO '{}' AS SELECT DISTINCT key FROM l WHERE key < {}",
                       folder_ / "other.jsonl", key);
    server_->hang_up();
  }

  void kill() {
    server_.reset();
    for (Sender& sender : senders_) sender.take_acks();
  }

  /// Sends the rest, and compares the file with the baseline's results. Returns their number.
  std::uint64_t finish() {
    send(sides_[0].size());
    for (const Sender& sender : senders_) sender.send_last_cti();
    server_->stop();
    const Tally written = tally_of(workload_, text_of(folder_ / "out.jsonl"));
    check_equal(workload_, written, workload_.baseline(inputs_.left, inputs_.right));
    return written.rows;
  }

  const ServerProcess& server() const { return *server_; }
  /// The events that a server had taken in, and had not acknowledged.
  std::size_t sent_again() const { return sent_again_; }
  std::size_t live_events(std::size_t sent) const {
    const Time cut = sides_[0][sent - 1].start;
    return static_cast<std::size_t>(std::ranges::count_if(
        inputs_.merged, [&](const Sent& event) { return event.start <= cut && event.end > cut; }));
  }

 private:
  const Workload& workload_;
  LiveInputs inputs_;
  std::array<std::vector<Sent>, 2> sides_;
  TemporaryFolder folder_;
  std::vector<std::string> flags_;
  std::optional<ServerProcess> server_;
  std::vector<Sender> senders_;
  std::size_t sent_again_ = 0;
};

}  // namespace

void crash(const LiveOptions& options) {
  // Checkpoints come often, so that kills fall in them too.
  Trial trial("outer", options.events, {"--checkpoint-every", "10ms"});
  std::mt19937_64 random(options.kills);
  std::size_t while_sending = 0;
  std::size_t torn_tails = 0;
  trial.start();
  for (std::size_t kill = 1; kill <= options.kills; ++kill) {
    constexpr std::uint64_t kLongestLife = 30'000;
    const std::size_t limit = options.events * kill / options.kills;
    trial.send(limit, microseconds(random() % kLongestLife));
    if (kill % 4 == 0) {
      trial.edit_other_output(random() % 10);
      trial.send(limit, microseconds(random() % kLongestLife));
    }
    trial.kill();
    while_sending += trial.acknowledged() < limit ? 1U : 0U;
    trial.start();
    torn_tails += trial.server().log().find("torn tail") == std::string::npos ? 0U : 1U;
  }
  const std::uint64_t rows = trial.finish();
  fmt::print("{} kills, {} of them with events under way, {} torn tails, {} events sent twice\n",
             options.kills, while_sending, torn_tails, trial.sent_again());
  fmt::print("nothing acknowledged was lost, and the file has the baseline's {} results\n", rows);
}

void measure_recovery(const LiveOptions& options) {
  Trial trial("outer_wide", options.events, {});
  trial.start();
  fmt::print("{:<14}{:>12}{:>13}\n", "recovery", "live events", "to ready ms");
  for (std::size_t run = 1; run <= options.runs; ++run) {
    const std::size_t sent = options.events / 2 + options.events / 2 * run / (options.runs + 1);
    trial.send(sent);
    trial.kill();
    const std::chrono::duration<double, std::milli> time = trial.start();
    fmt::print("{:<14}{:>12}{:>13.0f}\n", "outer_wide", trial.live_events(sent), time.count());
  }
  trial.finish();
}

}  // namespace whilst::bench
