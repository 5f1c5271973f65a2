#include <array>
#include <chrono>
#include <new>

#include "adapters/batch/batch_job.hpp"
#include "adapters/codegen/codegen.hpp"
#include "engine/text/wording.hpp"
#include "tools/whilst/arguments.hpp"
#include "tools/whilst/diff.hpp"
#include "tools/whilst/explain.hpp"
#include "tools/whilst/progress_bar.hpp"
#include "tools/whilst/report.hpp"
#include "tools/whilst/rule_tests.hpp"
#include "tools/whilst/serve.hpp"
#include "tools/whilst/signals.hpp"
#include "tools/whilst/why.hpp"

namespace whilst::cli {
namespace {

enum ExitStatus : std::uint8_t { kDone = 0, kRunFailed = 1, kWrongUse = 2 };

void run(const CommandLine& line) {
  const auto began = std::chrono::steady_clock::now();
  RejectReport rejects;
  BatchOptions options;
  options.batch_size = line.batch_size;
  options.rejects = read_argument("--rejects", line.rejects);
  options.on_reject = [&](const Reject& reject) { rejects.add(reject); };
  options.on_temporary = remove_on_signal;
  options.record = read_record_options(line);
  options.speed = read_speed(line);
  options.timeline = read_argument("--timeline", line.timeline);

  const SourceText script = read_script(line);
  BatchSetup setup = read_batch_setup(line);
  setup.follows_reloads = !line.no_reloads;
  std::error_code unknown;
  setup.is_served_script =
      std::filesystem::is_directory(state_folder(line, script).value_or(""), unknown);
  const Stats stats = run_batch(script, read_bindings(line), setup, options);
  hide_progress();
  rejects.summarize(stats, line.rejects.has_value());
  if (line.stats) print_stats(stats, std::chrono::steady_clock::now() - began);
}

void generate(const CommandLine& line) {
  if (line.sql == line.cpp) throw QueryError("give either --sql or --cpp");
  for (const std::string& sample : line.files) {
    if (sample != kStandardPlace && same_place(sample, line.code_file))
      throw QueryError("this would write over the sample " + printable(sample));
  }
  const std::vector<codegen::Table> tables = codegen::tables_in(codegen::read_samples(line.files));
  OutputFile out(line.code_file);
  append(out.text(),
         line.sql ? codegen::write_sql(tables, line.code_file) : codegen::write_cpp(tables));
  out.close();
  out.commit();
}

/// False if its answer is no.
bool perform(const CommandLine& line) {
  using Command = CommandLine::Command;
  switch (line.command) {
    case Command::run: run(line); break;
    case Command::serve: run_server(line); break;
    case Command::explain: explain(line); break;
    case Command::why: ask_why(line); break;
    case Command::diff: return compare_scripts(line);
    case Command::test: return run_rule_tests(line);
    case Command::codegen: generate(line); break;
  }
  return true;
}

ExitStatus execute(int argc, const char* const* argv) {
  ExitStatus failed = kRunFailed;
  try {
    const std::optional<CommandLine> line = parse_command_line(argc, argv);
    if (!line) return kDone;
    // There 1 says that the scripts differ.
    if (line->command == CommandLine::Command::diff) failed = kWrongUse;
    return perform(*line) ? kDone : kRunFailed;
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
  return failed;
}

}  // namespace
}  // namespace whilst::cli

int main(int argc, char** argv) {
  whilst::cli::handle_signals();
  return whilst::cli::execute(argc, argv);
}
