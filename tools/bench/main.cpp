#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <chrono>
#include <functional>
#include <whilst/runtime.hpp>

#include "live.hpp"

namespace whilst::bench {
namespace {

struct Options {
  std::string data;
  std::vector<std::string> workloads;
  std::size_t events = 5'000'000;
  std::size_t threads = 1;
  std::size_t batch_size = RuntimeOptions().batch_size;
  std::size_t runs = 3;
  bool json = false;

  std::vector<std::string> live;
  std::optional<double> seconds;
  std::size_t connections = 1000;
  std::size_t kills = 200;
};

Events stream(const Options& options, const Source& source) {
  if (options.data.empty()) return source.generate(options.events);
  return load(std::filesystem::path(options.data) / (source.name + ".bin"));
}

void report(const Options& options, const Workload& workload) {
  const Events left = stream(options, workload.left);
  const Events right = workload.right ? stream(options, *workload.right) : Events();
  const std::size_t events = left.size() + right.size();
  const Run engine = median_of(options.runs, [&] {
    return timed([&] {
      return run_engine(workload, left, right,
                        {.batch_size = options.batch_size, .threads = options.threads});
    });
  });
  const Run baseline = median_of(options.json ? 1 : options.runs, [&] {
    return timed([&] { return workload.baseline(left, right); });
  });
  check_equal(workload, engine.tally, baseline.tally);
  const double speed = per_second(events, engine);
  if (options.json) {
    fmt::print(R"({{"workload":"{}","events_per_second":{:.0f},"rows":{},"checksum":"{}"}})"
               "\n",
               workload.name, speed, engine.tally.rows, engine.tally.checksum);
  } else {
    fmt::print("{:<12}{:>12.1f}{:>14.1f}{:>8.2f}{:>11}{:>22}\n", workload.name, speed / 1e6,
               per_second(events, baseline) / 1e6, speed / per_second(events, baseline),
               engine.tally.rows, engine.tally.checksum);
  }
}

void measure_live(const Options& options) {
  for (const std::string& path : options.live) {
    const std::chrono::duration<double> time(options.seconds.value_or(path == "soak" ? 600 : 5));
    const LiveOptions live{options.events, options.runs, time, options.connections, options.kills};
    if (path == "embedded") measure_embedded(live);
    if (path == "tcp") measure_tcp(live);
    if (path == "checkpoint") measure_checkpoint(live);
    if (path == "state") measure_keeping(live);
    if (path == "recovery") measure_recovery(live);
    if (path == "crash") crash(live);
    if (path == "soak") soak(live);
  }
}

void add_options(CLI::App& app, Options& options) {
  std::vector<std::string> names;
  for (const Workload& workload : workloads()) names.push_back(workload.name);
  app.add_option("--workload", options.workloads, "What to run; by default, all")
      ->check(CLI::IsMember(names));
  auto* data =
      app.add_option("--data", options.data, "Read the streams from .bin files in this folder")
          ->check(CLI::ExistingDirectory);
  app.add_option("--events", options.events, "Events in each generated stream")
      ->check(CLI::Range(1, 1'000'000'000))
      ->excludes(data);
  app.add_option("--threads", options.threads, "Threads of the engine");
  app.add_option("--batch-size", options.batch_size, "Events that an operator handles at once");
  app.add_option("--runs", options.runs, "Report the median of this many")
      ->check(CLI::Range(1, 1000));
  app.add_flag("--json", options.json, "One line of JSON for each workload");

  auto* live =
      app.add_option(
             "--live", options.live,
             "In place of those, the outer join on a live path, or across checkpoints and crashes")
          ->check(CLI::IsMember(
              {"embedded", "tcp", "soak", "checkpoint", "state", "recovery", "crash"}))
          ->excludes("--workload", "--data", "--batch-size", "--json");
  app.add_option("--seconds", options.seconds,
                 "Of a latency's measurement (5), or of the soak (600)")
      ->check(CLI::Range(0.01, 1e6))
      ->needs(live);
  app.add_option("--connections", options.connections, "In the soak")
      ->check(CLI::Range(1, 4000))
      ->needs(live);
  app.add_option("--kills", options.kills, "For `crash`")
      ->check(CLI::Range(1, 100'000))
      ->needs(live);
}

int run(int argc, char** argv) {
  Options options;
  CLI::App app("Times Whilst beside a plain loop, and checks that their results are equal.");
  add_options(app, options);
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  }
  if (!options.live.empty()) {
    measure_live(options);
    return 0;
  }
  if (!options.json) {
    fmt::print("{:<12}{:>12}{:>14}{:>8}{:>11}{:>22}\n", "workload", "whilst M/s", "baseline M/s",
               "ratio", "rows", "checksum");
  }
  for (const Workload& workload : workloads()) {
    if (options.workloads.empty() || std::ranges::count(options.workloads, workload.name) > 0) {
      report(options, workload);
    }
  }
  return 0;
}

}  // namespace
}  // namespace whilst::bench

int main(int argc, char** argv) {
  try {
    return whilst::bench::run(argc, argv);
  } catch (const std::exception& error) {
    std::cerr << "whilst-bench: " << error.what() << '\n';
    return 1;
  }
}
