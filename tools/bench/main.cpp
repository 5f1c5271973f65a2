#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <chrono>
#include <functional>
#include <future>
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
  bool growth = false;
  bool scaling = false;
  std::string csv_folder;

  std::vector<std::string> live;
  std::optional<double> seconds;
  std::size_t connections = 1000;
  std::size_t kills = 200;
};

Events stream(const Options& options, const Source& source) {
  if (options.data.empty()) return source.generate(options.events);
  return load(std::filesystem::path(options.data) / (source.name + ".bin"));
}

Run time_engine(const Options& options, const Workload& workload,
                const std::array<EventBatch, 2>& sides, std::size_t& state_bytes) {
  const auto run = [&] {
    const Result result =
        run_engine(workload, sides[0], sides[1],
                   {.batch_size = options.batch_size, .threads = options.threads});
    state_bytes = result.peak_state_bytes;
    return result.tally;
  };
  return timed(run);
}

void report_growth(const Options& options, const Workload& workload) {
  const auto run_with = [&](std::size_t count) {
    std::size_t state_bytes = 0;
    const Events right = workload.right ? workload.right->generate(count) : Events();
    const std::array sides = {as_batch(workload.left.generate(count)), as_batch(right)};
    return median_of(options.runs,
                     [&] { return time_engine(options, workload, sides, state_bytes); });
  };
  const Run small = run_with(options.events / 10 + 1);
  const Run large = run_with(options.events);
  fmt::print("{:<18}{:>12}{:>12}{:>12.1f}\n", workload.name, small.tally.rows, large.tally.rows,
             std::chrono::duration<double>(large.time) / small.time);
}

void report(const Options& options, const Workload& workload) {
  const Events left = stream(options, workload.left);
  const Events right = workload.right ? stream(options, *workload.right) : Events();
  const std::array encoded = {workload.form.encode(left), workload.form.encode(right)};
  const std::size_t events = encoded[0].size() + encoded[1].size();
  std::size_t state_bytes = 0;
  // The two take turns, so that a drift in the machine's speed slows both.
  std::vector<Run> engine_runs;
  std::vector<Run> baseline_runs;
  while (engine_runs.size() < options.runs) {
    engine_runs.push_back(time_engine(options, workload, encoded, state_bytes));
    if (!options.json || engine_runs.size() == options.runs)
      baseline_runs.push_back(timed([&] { return workload.baseline(left, right); }));
  }
  const Run engine = median(std::move(engine_runs));
  const Run baseline = median(std::move(baseline_runs));
  check_equal(workload, engine.tally, baseline.tally);
  const double speed = per_second(events, engine);
  if (options.json) {
    fmt::print(R"({{"workload":"{}","events_per_second":{:.0f},"rows":{},"checksum":"{}"}})"
               "\n",
               workload.name, speed, engine.tally.rows, engine.tally.checksum);
  } else {
    const double plain_speed = per_second(left.size() + right.size(), baseline);
    fmt::print("{:<16}{:>10.1f}{:>14.1f}{:>8.2f}{:>11.1f}{:>11}{:>22}\n", workload.name,
               speed / 1e6, plain_speed / 1e6, speed / plain_speed,
               static_cast<double>(state_bytes) / 1e6, engine.tally.rows, engine.tally.checksum);
  }
}

/// Separate runs share nothing but the machine, so they show what its cores can do together.
void report_scaling(const Options& options, const Workload& workload) {
  const Events left = stream(options, workload.left);
  const Events right = workload.right ? stream(options, *workload.right) : Events();
  const std::array sides = {workload.form.encode(left), workload.form.encode(right)};
  const Tally expected = workload.baseline(left, right);
  const auto speed_on = [&](std::size_t threads) {
    Options own = options;
    own.threads = threads;
    std::size_t state_bytes = 0;
    const Run run = time_engine(own, workload, sides, state_bytes);
    check_equal(workload, run.tally, expected);
    return per_second(sides[0].size() + sides[1].size(), run);
  };
  const auto speed_apart = [&] {
    std::vector<std::future<double>> others;
    while (others.size() + 1 < options.threads)
      others.push_back(std::async(std::launch::async, speed_on, 1));
    double total = speed_on(1);
    for (std::future<double>& other : others) total += other.get();
    return total;
  };
  std::array<std::vector<double>, 3> speeds;
  while (speeds[0].size() < options.runs) {
    speeds[0].push_back(speed_on(1));
    speeds[1].push_back(speed_apart());
    speeds[2].push_back(speed_on(options.threads));
  }
  for (std::vector<double>& runs : speeds) std::ranges::sort(runs);
  const auto millions = [&](std::size_t way) { return speeds.at(way)[options.runs / 2] / 1e6; };
  fmt::print("{:<16}{:>12.1f}{:>12.1f}{:>12.1f}{:>8.2f}\n", workload.name, millions(0), millions(1),
             millions(2), millions(2) / millions(1));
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
    if (path == "reload") measure_reload(live);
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
  app.add_flag("--growth", options.growth,
               "In place of those, awkward shapes at a tenth of the events and at all")
      ->excludes("--workload", "--data", "--json");
  app.add_flag("--scaling", options.scaling,
               "Beside as many separate runs on one thread each, in place of the plain loop")
      ->needs("--threads")
      ->excludes("--json", "--growth");
  app.add_option("--write-csv", options.csv_folder,
                 "Only write the streams of `outer` to this folder")
      ->check(CLI::ExistingDirectory);

  auto* live =
      app.add_option(
             "--live", options.live,
             "In place of those, the outer join on a live path, or across checkpoints and crashes")
          ->check(CLI::IsMember(
              {"embedded", "tcp", "soak", "checkpoint", "state", "recovery", "reload", "crash"}))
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
  if (!options.csv_folder.empty()) {
    const Workload& outer = *std::ranges::find(workloads(), "outer", &Workload::name);
    for (const Source& source : {outer.left, *outer.right})
      write_csv(stream(options, source),
                std::filesystem::path(options.csv_folder) / (source.name + ".csv"));
    return 0;
  }
  if (options.growth) {
    fmt::print("{:<18}{:>12}{:>12}{:>12}\n", "shape", "rows, small", "rows, large", "time ratio");
    for (const Workload& workload : awkward_workloads()) report_growth(options, workload);
    return 0;
  }
  if (options.scaling) {
    fmt::print("{:<16}{:>12}{:>12}{:>12}{:>8}\n", "M/s", "one thread", "separate", "threads",
               "share");
  } else if (!options.json) {
    fmt::print("{:<16}{:>10}{:>14}{:>8}{:>11}{:>11}{:>22}\n", "workload", "whilst M/s",
               "baseline M/s", "ratio", "state MB", "rows", "checksum");
  }
  for (const Workload& workload : workloads()) {
    if (options.workloads.empty() || std::ranges::count(options.workloads, workload.name) > 0) {
      options.scaling ? report_scaling(options, workload) : report(options, workload);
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
