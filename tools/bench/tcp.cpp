// `whilst serve`, with one connection to each input and a subscriber, all on this thread.

#include <poll.h>

#include <charconv>

#include "live.hpp"
#include "server_process.hpp"

namespace whilst::bench {
namespace {

constexpr std::chrono::seconds kPatience(30);

std::string script_of(std::string_view sql) {
  return fmt::format(
      "CREATE INPUT l {0}; CREATE INPUT r {0}; "
      "CREATE OUTPUT out TO 'tcp://:0' WITH (shape = 'interval') AS {1}",
      "(key INT, value INT) FROM 'tcp://:0' WITH (unit = 'ticks', delay = 0)", sql);
}

std::string line_of(const Sent& event) {
  return fmt::format("{{\"start\":{},\"end\":{},\"key\":{},\"value\":{}}}\n", event.start,
                     event.end, event.item.key, event.item.value);
}

/// Every field is an integer or null, and the first two are the start and the end.
Tally tally_of(const Workload& workload, std::string_view lines) {
  const std::string_view first = lines.substr(0, lines.find('\n'));
  std::vector<ColumnBuilder> fields;
  while (std::ssize(fields) < std::ranges::count(first, ':')) fields.emplace_back(Type::integer);
  std::size_t next = 0;
  for (std::size_t at = lines.find(':'); at != std::string_view::npos;
       at = lines.find(':', at + 1)) {
    std::int64_t value = 0;
    const bool is_number = std::from_chars(&lines[at + 1], lines.end(), value).ec == std::errc();
    ColumnBuilder& field = fields[next++ % fields.size()];
    is_number ? field.add_integer(value) : field.add_null();
  }
  EventBatch results{fields.at(0).share().words(), fields.at(1).share().words()};
  for (const ColumnBuilder& field : std::span(fields).subspan(2))
    results.columns.push_back(field.share());
  Tally tally;
  workload.fold(results, tally);
  return tally;
}

class Client {
 public:
  explicit Client(std::string_view sql)
      : server_(script_of(sql)),
        subscriber_(server_.subscribe("out")),
        senders_{Socket::connect(server_.port("l")), Socket::connect(server_.port("r"))} {}

  /// Takes what it has sent off the front of `text`.
  void send(std::size_t side, std::string_view& text) const {
    text.remove_prefix(checked(senders_.at(side).send(text)));
  }
  std::string_view receive(std::span<char> room) const {
    return {room.data(), checked(subscriber_.receive(room))};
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

std::size_t lines_in(std::string_view text) {
  return static_cast<std::size_t>(std::ranges::count(text, '\n'));
}

/// From the first byte sent to the last result received. Results are parsed afterwards.
Run run_at_full_speed(const LiveQuery& query, const std::array<std::string, 2>& texts,
                      std::size_t results) {
  constexpr std::size_t kLongestResult = 100;
  constexpr std::size_t kMostAtOnce = std::size_t{256} * 1024;
  const Client client(query.sql);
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
  const Duration time = Steady::now() - began;
  return {tally_of(query.workload, {received.data(), bytes}), time};
}

double speed(const LiveQuery& query, const LiveOptions& options) {
  const LiveInputs inputs = make_inputs(query.workload, options.events);
  const Tally expected = query.workload.baseline(inputs.left, inputs.right);
  std::array<std::string, 2> texts;
  for (const Sent& event : inputs.merged) texts.at(event.is_right ? 1 : 0) += line_of(event);
  for (std::string& text : texts) text += fmt::format("{{\"$cti\":{}}}\n", kForever / 2);
  const Run median =
      median_of(options.runs, [&] { return run_at_full_speed(query, texts, expected.rows); });
  check_equal(query.workload, median.tally, expected);
  return per_second(inputs.merged.size(), median);
}

/// It never sleeps, and sends whatever is due between two looks at the subscriber.
Latency latency(const LiveQuery& query, std::size_t events_in_each) {
  const std::vector<Sent> events = make_inputs(query.workload, events_in_each).merged;
  std::vector<std::size_t> releasing = releasing_events(query.workload, events);
  const SeparateCores cores;
  const Client client(query.sql);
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
  measure(
      options.runs,
      [&](const LiveQuery& query) { return latency(query, options.paced_events_in_each()); },
      [&](const LiveQuery& query) {
        return fmt::format("{:>12.2f}", speed(query, options) / 1e6);
      });
}

}  // namespace whilst::bench
