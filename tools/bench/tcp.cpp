// `whilst serve`, with one connection to each input and a subscriber, all on this thread.

#include <poll.h>

#include <numeric>
#include <thread>

#include "server_process.hpp"
#include "wire.hpp"

namespace whilst::bench {
namespace {

constexpr std::chrono::seconds kPatience(30);

class Client {
 public:
  explicit Client(std::string_view sql, std::vector<std::string> flags = {})
      : server_(script_of(sql), std::move(flags)),
        subscriber_(server_.subscribe("out")),
        senders_{Socket::connect(server_.port("l")), Socket::connect(server_.port("r"))} {}

  /// Takes what it has sent off the front of `text`.
  void send(std::size_t side, std::string_view& text) const {
    text.remove_prefix(checked(senders_.at(side).send(text)));
  }
  std::string_view receive(std::span<char> room) const {
    return {room.data(), checked(subscriber_.receive(room))};
  }
  void await_acks() const {
    for (const Socket& sender : senders_) sender.ask(kSync, "\n");
  }
  void wait(const std::array<std::string_view, 2>& unsent) const {
    const auto if_unsent = [&](std::size_t side) {
      return pollfd{unsent.at(side).empty() ? -1 : senders_.at(side).number(), POLLOUT, 0};
    };
    std::array requests = {pollfd{subscriber_.number(), POLLIN, 0}, if_unsent(0), if_unsent(1)};
    if (::poll(requests.data(), requests.size(), std::chrono::milliseconds(kPatience).count()) == 0)
      throw RunError("results are missing: " + server_.log());
  }

 private:
  std::size_t checked(std::optional<std::size_t> bytes) const {
    if (!bytes) throw RunError("the server has hung up: " + server_.log());
    return *bytes;
  }

  ServerProcess server_;
  Socket subscriber_;
  std::array<Socket, 2> senders_;
};

/// In the server's place, one thread that passes on whatever it is sent.
class Echo {
 public:
  void send(std::size_t side, std::string_view& text) const {
    text.remove_prefix(inputs_.at(side).first.send(text).value());
  }
  std::string_view receive(std::span<char> room) const {
    return {room.data(), output_.first.receive(room).value()};
  }

 private:
  void pass_on(const std::stop_token& stop) const {
    constexpr int kMostMilliseconds = 50;
    std::vector<char> room(std::size_t{64} * 1024);
    std::array requests = {pollfd{inputs_[0].second.number(), POLLIN, 0},
                           pollfd{inputs_[1].second.number(), POLLIN, 0}};
    while (!stop.stop_requested() && ::poll(requests.data(), 2, kMostMilliseconds) >= 0) {
      for (const std::size_t side : {0U, 1U}) {
        if (requests.at(side).revents == 0) continue;
        std::string_view text(room.data(), inputs_.at(side).second.receive(room).value());
        while (!text.empty()) text.remove_prefix(output_.second.send(text).value());
      }
    }
  }

  // The client has the first end of each.
  std::array<std::pair<Socket, Socket>, 2> inputs_ = {Socket::pair(), Socket::pair()};
  std::pair<Socket, Socket> output_ = Socket::pair();
  std::jthread thread_{std::bind_front(&Echo::pass_on, this)};
};

/// The client shares the cores with the server. Counting in bytes lets the compiler do many at
/// once.
std::size_t lines_in(std::string_view text) {
  constexpr std::size_t kAtOnce = 240;
  std::size_t lines = 0;
  for (std::size_t first = 0; first < text.size(); first += kAtOnce) {
    std::uint8_t some = 0;
    for (const char byte : text.substr(first, kAtOnce))
      some = static_cast<std::uint8_t>(some + (byte == '\n' ? 1 : 0));
    lines += some;
  }
  return lines;
}

/// From the first byte sent, until every result has come and all is acknowledged. Results are
/// parsed afterwards. Each of the `flags` gets a new folder.
Run run_at_full_speed(const LiveQuery& query, const std::array<std::string, 2>& texts,
                      std::size_t results, const std::vector<std::string>& flags) {
  constexpr std::size_t kLongestResult = 100;
  constexpr std::size_t kMostAtOnce = std::size_t{256} * 1024;
  const TemporaryFolder folder;
  std::vector<std::string> words;
  for (const std::string& flag : flags) words.insert(words.end(), {flag, folder / flag.substr(2)});
  const Client client(query.sql, words);
  std::vector<char> received(results * kLongestResult + kMostAtOnce);
  std::size_t bytes = 0;
  std::array<std::string_view, 2> unsent = {texts[0], texts[1]};
  const Steady::time_point began = Steady::now();
  for (std::size_t lines = 0; lines < results;) {
    client.wait(unsent);
    for (const std::size_t side : {0U, 1U}) client.send(side, unsent.at(side));
    const std::string_view more = client.receive(std::span(received).subspan(bytes, kMostAtOnce));
    bytes += more.size();
    lines += lines_in(more);
  }
  for (const std::size_t side : {0U, 1U}) {
    while (!unsent.at(side).empty()) client.send(side, unsent.at(side));
  }
  client.await_acks();
  const Duration time = Steady::now() - began;
  return {tally_of(query.workload, {received.data(), bytes}), time};
}

/// The median for each set of flags. They take turns, so that a slow spell falls on all of them.
std::vector<double> speeds(const LiveQuery& query, const LiveOptions& options,
                           const std::vector<std::vector<std::string>>& flag_sets) {
  const LiveInputs inputs = make_inputs(query.workload, options.events);
  const Tally expected = query.workload.baseline(inputs.left, inputs.right);
  std::array<std::string, 2> texts = texts_of(inputs.merged);
  for (std::string& text : texts) text += last_cti();
  std::vector<std::vector<double>> all(flag_sets.size());
  for (std::size_t turn = 0; turn < options.runs * all.size(); ++turn) {
    const Run run = run_at_full_speed(query, texts, expected.rows, flag_sets[turn % all.size()]);
    check_equal(query.workload, run.tally, expected);
    all[turn % all.size()].push_back(per_second(inputs.merged.size(), run));
  }
  std::vector<double> medians;
  for (std::vector<double>& runs : all) {
    std::ranges::sort(runs);
    medians.push_back(runs[runs.size() / 2]);
  }
  return medians;
}

/// It never sleeps, and sends whatever is due between two looks at the subscriber.
template <class Peer, class... Arguments>
Latency latency(std::span<const Sent> events, std::vector<std::size_t> releasing,
                Arguments... of_peer) {
  const SeparateCores cores;
  const Peer client{of_peer...};
  cores.take_own_core();
  std::vector<char> room(std::size_t{64} * 1024);
  std::array<std::string, 2> due;
  Latencies latencies(std::move(releasing));
  const Steady::time_point deadline = latencies.due(events.size()) + kPatience;
  for (std::size_t next = 0; !latencies.has_all() && Steady::now() < deadline;) {
    for (; next < events.size() && latencies.due(next) <= Steady::now(); ++next)
      due.at(events[next].is_right ? 1 : 0) += line_of(events[next]);
    for (const std::size_t side : {0U, 1U}) {
      std::string_view rest = due.at(side);
      client.send(side, rest);
      due.at(side).erase(0, due.at(side).size() - rest.size());
    }
    latencies.add(lines_in(client.receive(room)));
  }
  return latencies.summary();
}

}  // namespace

void measure_tcp(const LiveOptions& options) {
  fmt::print("{:<14}{:>12}{:>10}{:>10}{:>10}\n", "tcp", "M/s", "p50 us", "p99 us", "max us");
  const std::vector<Sent> events =
      make_inputs(pass_through(), options.paced_events_in_each()).merged;
  std::vector<std::size_t> each(events.size());
  std::iota(each.begin(), each.end(), 0);
  print_line("bare echo", fmt::format("{:>12}", ""),
             median_latency(options.runs, [&] { return latency<Echo>(events, each); }));
  const auto speed = [&](const LiveQuery& query) {
    return fmt::format("{:>12.2f}", speeds(query, options, {{}})[0] / 1e6);
  };
  measure(
      options.runs,
      [&](const LiveQuery& query) {
        return latency<Client>(events, releasing_events(query.workload, events), query.sql);
      },
      speed);
  const LiveQuery few{sifting(),
                      "SELECT * FROM (SELECT key, value FROM l UNION ALL SELECT key, value FROM r) "
                      "WHERE value < 10"};
  fmt::print("{:<14}{}\n", few.workload.name, speed(few));
}

void measure_keeping(const LiveOptions& options) {
  const std::vector<double> medians =
      speeds(live_queries()[0], options, {{}, {"--state"}, {"--record"}, {"--state", "--record"}});
  fmt::print("{:<18}{:>8}{:>8}\n", "tcp, outer", "M/s", "ratio");
  const std::array names = {"plain", "--state", "--record", "--state --record"};
  for (std::size_t i = 0; i < names.size(); ++i)
    fmt::print("{:<18}{:>8.2f}{:>8.2f}\n", names.at(i), medians[i] / 1e6, medians[i] / medians[0]);
}

}  // namespace whilst::bench
