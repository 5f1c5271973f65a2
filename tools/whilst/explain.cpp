#include "tools/whilst/explain.hpp"

#include <fmt/core.h>

#include "adapters/server/preview.hpp"
#include "adapters/server/served_job.hpp"
#include "engine/plan/explain.hpp"
#include "engine/text/wording.hpp"
#include "tools/whilst/arguments.hpp"
#include "tools/whilst/report.hpp"

namespace whilst::cli {
namespace {

ExplainFormat read_format(const CommandLine& line) {
  const Location at = Location::of_argument("--format", line.answer_format);
  Settings settings;
  settings.add({"format", line.answer_format, at, at});
  return *settings.choice<ExplainFormat>(
      "format",
      {{"text", ExplainFormat::text}, {"json", ExplainFormat::json}, {"dot", ExplainFormat::dot}});
}

void show_plan(const Plan& plan, ExplainFormat format) {
  print_answer(plan.explain(format));
  for (const Warning& warning : plan.warnings()) say("warning: " + warning.message);
}

std::string totals(const Profile& profile, Duration time, const Stats& stats) {
  using Milliseconds = std::chrono::duration<double, std::milli>;
  Duration in_operators{};
  for (const Figures& figures : profile.figures()) in_operators += figures.time;
  return fmt::format(
      "\nOn one thread, the operators took {:.2f} ms, and reading the inputs {:.2f} ms. "
      "The peak of all state was {}.\n",
      Milliseconds(in_operators).count(), Milliseconds(time - in_operators).count(),
      size_text(stats.peak_state_bytes));
}

void analyze(const CommandLine& line, ExplainFormat format) {
  const auto began = std::chrono::steady_clock::now();
  const SourceText script = read_script(line);
  BatchSetup setup = read_batch_setup(line);
  setup.threads = 1;
  setup.writes_results = false;
  BatchJob job(script, read_bindings(line), setup);
  const PlannedQuery& plan = job.plan().internals();
  Profile profile(plan.nodes.size());
  BatchOptions options;
  options.profile = &profile;
  const Stats stats = job.run(options);
  const Duration time = std::chrono::steady_clock::now() - began;
  print_answer(whilst::explain(plan, format, profile.figures()) +
               (format == ExplainFormat::text ? totals(profile, time, stats) : ""));
  RejectReport().summarize(stats, true);
}

}  // namespace

void explain(const CommandLine& line) {
  const ExplainFormat format = read_format(line);
  if (line.analyze) {
    analyze(line, format);
    return;
  }
  const SourceText script = read_script(line);
  const Bindings bindings = read_bindings(line);
  if (line.state) {
    if (format == ExplainFormat::dot) throw QueryError("with --state, the format is text or json");
    const bool has_no_flags =
        line.inputs.size() + line.outputs.size() + line.options.size() + line.constants.size() == 0;
    const serve::ReloadReport report =
        serve::preview_reload(script, bindings, {*line.state, line.record, has_no_flags, say});
    print_answer(format == ExplainFormat::json ? report.json() : report.text());
  } else if (!line.replay && serve::has_address(script, bindings)) {
    const serve::ServedJob served(script, bindings, {{!line.no_optimize}, false, say});
    show_plan(served.plan(), format);
  } else {
    show_plan(BatchJob(script, bindings, read_batch_setup(line)).plan(), format);
  }
}

}  // namespace whilst::cli
