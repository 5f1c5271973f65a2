#include <array>
#include <chrono>
#include <new>

#include "adapters/codegen/codegen.hpp"
#include "adapters/files/replay.hpp"
#include "adapters/serve/served_script.hpp"
#include "engine/text/wording.hpp"
#include "tools/whilst/arguments.hpp"
#include "tools/whilst/progress_bar.hpp"
#include "tools/whilst/report.hpp"
#include "tools/whilst/serve.hpp"
#include "tools/whilst/signals.hpp"

namespace whilst::cli {
namespace {

enum ExitStatus : std::uint8_t { kDone = 0, kRunFailed = 1, kWrongUse = 2 };

Replay prepare(const CommandLine& line, SourceText script, const Bindings& bindings) {
  return {std::move(script),
          bindings,
          {{.optimize = !line.no_optimize},
           {say, show_progress, hide_progress},
           line.replay,
           read_memory_limit(line),
           line.threads}};
}

void show_plan(const Plan& plan, ExplainFormat format) {
  OutputFile out{std::string(kStandardPlace)};
  hide_progress();
  append(out.text(), plan.explain(format));
  out.close();
  for (const Warning& warning : plan.warnings()) say("warning: " + warning.message);
}

void explain(const CommandLine& line) {
  const Location at = Location::of_argument("--format", line.explain_format);
  Settings settings;
  settings.add({"format", line.explain_format, at, at});
  const auto format = settings.choice<ExplainFormat>(
      "format",
      {{"text", ExplainFormat::text}, {"json", ExplainFormat::json}, {"dot", ExplainFormat::dot}});
  const SourceText script = read_script(line);
  const Bindings bindings = read_bindings(line);
  if (!line.replay && serve::has_address(script, bindings)) {
    const serve::ServedScript served(script, bindings, {{!line.no_optimize}, false, say});
    show_plan(served.plan(), *format);
  } else {
    show_plan(prepare(line, script, bindings).plan(), *format);
  }
}

void run(const CommandLine& line) {
  const auto began = std::chrono::steady_clock::now();
  RejectReport rejects;
  ReplayOptions options;
  options.batch_size = line.batch_size.value_or(options.batch_size);
  options.rejects = read_argument("--rejects", line.rejects);
  options.on_reject = [&](const Reject& reject) { rejects.add(reject); };
  options.on_temporary = remove_on_signal;
  options.record = read_record_options(line);
  options.speed = read_speed(line);

  const SourceText script = read_script(line);
  const Stats stats = prepare(line, script, read_bindings(line)).run(options);
  hide_progress();
  rejects.summarize(stats, line.rejects.has_value());
  if (line.stats) print_stats(stats, std::chrono::steady_clock::now() - began);
}

void generate(const CommandLine& line) {
  if (line.sql == line.cpp) throw QueryError("give either --sql or --cpp");
  for (const std::string& sample : line.samples) {
    if (sample != kStandardPlace && same_place(sample, line.code_file))
      throw QueryError("this would write over the sample " + printable(sample));
  }
  const std::vector<codegen::Table> tables =
      codegen::tables_in(codegen::read_samples(line.samples));
  OutputFile out(line.code_file);
  append(out.text(),
         line.sql ? codegen::write_sql(tables, line.code_file) : codegen::write_cpp(tables));
  out.close();
  out.commit();
}

ExitStatus execute(int argc, const char* const* argv) {
  try {
    const std::optional<CommandLine> line = parse_command_line(argc, argv);
    if (line)
      std::array{run, run_server, explain, generate}.at(static_cast<std::size_t>(line->command))(
          *line);
    return kDone;
  } catch (const ReaderGone&) {
    hide_progress();
    return kDone;
  } catch (const QueryError& error) {
    say(error.what());
    return kWrongUse;
  } catch (const RejectError& error) {
    say(with_advice(error));
  } catch (const std::bad_alloc&) {
    say("out of memory; with --memory-limit, events are sorted on disk, and an error names what "
        "grows");
  } catch (const std::exception& error) {
    say(error.what());
  }
  return kRunFailed;
}

}  // namespace
}  // namespace whilst::cli

int main(int argc, char** argv) {
  whilst::cli::handle_signals();
  return whilst::cli::execute(argc, argv);
}
