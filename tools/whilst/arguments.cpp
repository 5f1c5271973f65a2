#include "tools/whilst/arguments.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "adapters/connectors/kafka/kafka_connector.hpp"
#include "adapters/io/input_file.hpp"
#include "adapters/job/flags.hpp"
#include "adapters/options/memory_plan.hpp"
#include "engine/text/numbers.hpp"
#include "engine/text/wording.hpp"
#include "tools/whilst/progress_bar.hpp"
#include "tools/whilst/report.hpp"

namespace whilst::cli {
namespace {

std::optional<std::size_t> read_size(const std::string& flag,
                                     const std::optional<std::string>& value, std::size_t least) {
  const std::optional<std::size_t> size = flag_as_setting(flag, value).bytes(flag);
  if (size && *size < least)
    Location::of_argument(flag, *value).fail("it must be at least " + size_text(least));
  return size;
}

}  // namespace

Settings flag_as_setting(const std::string& flag, const std::optional<std::string>& value) {
  Settings settings;
  if (const std::optional<sql::Name> given = read_argument(flag, value))
    settings.add({flag, given->text, given->at, given->at});
  return settings;
}

std::optional<std::size_t> read_memory_limit(const CommandLine& line) {
  return read_size("--memory-limit", line.memory_limit, MemoryPlan::kLeastLimit);
}

std::optional<record::RecordOptions> read_record_options(const CommandLine& line) {
  constexpr std::size_t kLeastSize = std::size_t{64} * 1024;
  if (!line.record) return std::nullopt;
  return record::RecordOptions{
      *line.record,
      {read_size("--record-size", line.record_size, kLeastSize),
       flag_as_setting("--record-age", line.record_age).wall_time("--record-age")}};
}

std::optional<double> read_speed(const CommandLine& line) {
  constexpr double kSlowest = 0.001;
  if (!line.speed) return std::nullopt;
  std::string_view factor = *line.speed;
  if (factor.ends_with('x')) factor.remove_suffix(1);
  const double speed = parse_real(factor).value_or(0);
  if (speed >= kSlowest) return speed;
  Location::of_argument("--speed", *line.speed).fail("expected a factor, such as 10x or 0.5x");
}

BatchSetup read_batch_setup(const CommandLine& line) {
  return {.plan = {.optimize = !line.no_optimize},
          .observer = {say, show_progress, hide_progress},
          .recording = line.replay,
          .memory_limit = read_memory_limit(line),
          .threads = line.threads,
          .names_views = line.timeline.has_value(),
          .connectors = {kafka_connector()}};
}

std::optional<sql::Name> read_argument(std::string_view flag,
                                       const std::optional<std::string>& value) {
  if (!value) return std::nullopt;
  return sql::Name{*value, Location::of_argument(flag, *value)};
}

SourceText read_script(const CommandLine& line) {
  if (line.query && line.script_file) {
    throw QueryError(
        fmt::format("there is both -q and a script, {}; give one, and put -i before each input",
                    quote(*line.script_file)));
  }
  if (line.query) return {"query", *line.query};
  if (!line.script_file) throw QueryError("give a script's file, or SQL with -q; see --help");
  return read_script_file(*line.script_file);
}

SourceText read_script_file(const std::filesystem::path& file) {
  try {
    // A script from a pipe has no folder of its own.
    std::error_code ignored;
    const bool is_file = std::filesystem::is_regular_file(file, ignored);
    return {file.string(), read_whole_file(file.string()), is_file ? file.parent_path() : "",
            is_file};
  } catch (const RunError& error) {
    const bool looks_like_sql = lower_case(file.string()).find("select ") != std::string::npos;
    throw QueryError(looks_like_sql ? "SQL on the command line needs -q before it" : error.what());
  }
}

std::optional<std::string> state_folder(const CommandLine& line, const SourceText& script) {
  if (line.state) return line.state == "none" ? std::nullopt : line.state;
  if (!script.is_file) return std::nullopt;
  return std::filesystem::path(script.name).stem().string() + ".state";
}

Bindings read_bindings(const CommandLine& line) {
  Bindings bindings;
  for (const std::string& plugin : line.plugins) bindings.extensions.load_plugin(plugin);
  for (const std::string& input : line.inputs) add_flag(bindings, "-i", input);
  for (const std::string& output : line.outputs) add_flag(bindings, "-o", output);
  for (const std::string& option : line.options) add_flag(bindings, "--with", option);
  for (const std::string& constant : line.constants) add_flag(bindings, "--set", constant);
  for (const auto& [flag, value] : line.for_every_output) add_flag(bindings, flag, value);
  return bindings;
}

}  // namespace whilst::cli
