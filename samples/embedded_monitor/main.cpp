// A service that watches itself. Its workers report requests and heartbeats, and a query raises an
// alert while a worker is silent, and for each half second in which many of its requests failed.

#include <iostream>
#include <thread>
#include <vector>
#include <whilst/whilst.hpp>

namespace {

using namespace std::chrono_literals;

struct Worker {
  std::string name;
};
WHILST_ROW(Worker, name);

struct Request {
  std::string worker;
  std::int64_t status;
};
WHILST_ROW(Request, worker, status);

struct Failures {
  std::string worker;
  std::int64_t count;
};
WHILST_ROW(Failures, worker, count);

constexpr auto kTimeout = 500ms;

whilst::Query make_query() {
  // Events are stamped as they are sent, and the clock moves time on when none come.
  whilst::Query query;
  const auto on_duty = query.input<Worker>("on_duty", {.arrival = true});
  const auto beats = query.input<Worker>("beats", {.arrival = true});
  const auto requests = query.input<Request>("requests", {.arrival = true});

  const auto silent = on_duty.sustained(kTimeout).anti_join(
      beats.lasting(kTimeout), [](auto worker, auto beat) { return worker.name == beat.name; });
  query.output("silent", silent, [](const whilst::Edge<Worker>& edge) {
    std::cout << (edge.is_start ? "ALERT " : "OK    ") << edge.row.name
              << (edge.is_start ? " is silent" : " is back") << '\n'
              << std::flush;
  });

  const auto failing =
      requests.where([](auto request) { return request.status >= 500; })
          .aggregate(
              whilst::tumble(500ms), [](auto request) { return request.worker; },
              [](auto request) { return whilst::row<Failures>(request.worker, whilst::count()); })
          .where([](auto failures) { return failures.count >= 3; });
  query.output("failing", failing, [](const whilst::Point<Failures>& window) {
    std::cout << "ALERT " << window.row.worker << " failed " << window.row.count
              << " requests in half a second\n"
              << std::flush;
  });
  return query;
}

/// Worker 2 hangs for a while, and worker 3 has a run of errors.
void work(whilst::Runtime& runtime, int number) {
  const Worker self{"worker-" + std::to_string(number)};
  auto on_duty = runtime.producer<Worker>("on_duty");
  auto beats = runtime.producer<Worker>("beats");
  auto requests = runtime.producer<Request>("requests");

  const whilst::Timestamp began = whilst::now();
  on_duty.start_edge(began, self);
  for (int job = 0; whilst::now() < began + 3s; ++job) {
    std::this_thread::sleep_for(number == 2 && job == 30 ? 1200ms : 20ms);
    const bool fails = number == 3 && job >= 50 && job < 60;
    requests.point(whilst::now(), {self.name, fails ? 503 : 200});
    beats.point(whilst::now(), self);
  }
  on_duty.end_edge(began, whilst::now(), self);
}

}  // namespace

int main() {
  try {
    // A service with an Asio loop of its own passes that in place of `own_loop`.
    whilst::Runtime runtime(whilst::own_loop, make_query());
    {
      std::vector<std::jthread> workers;
      for (const int number : {1, 2, 3}) workers.emplace_back(work, std::ref(runtime), number);
    }
    runtime.shut_down();
    runtime.wait();
    for (const whilst::InputStats& input : runtime.stats().inputs)
      std::cout << input.name << ": " << input.events << " events\n";
  } catch (const whilst::Error& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
