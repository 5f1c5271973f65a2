#include "tools/whilst/arguments.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "adapters/files/input_file.hpp"
#include "adapters/options/memory_plan.hpp"
#include "engine/text/numbers.hpp"
#include "engine/text/wording.hpp"

namespace whilst::cli {
namespace {

constexpr std::size_t kNone = std::string::npos;

/// A name has no slash, so ./a=b.csv is a place.
Bindings::Place read_place(std::string_view flag, const std::string& argument) {
  const Location at = Location::of_argument(flag, argument);
  const std::size_t equals = argument.find('=');
  if (equals == kNone || argument.find('/') < equals) return {"", {argument, at}};
  return {argument.substr(0, equals), {argument.substr(equals + 1), at}};
}

Bindings::Place read_input(const std::string& argument) {
  Bindings::Place input = read_place("-i", argument);
  if (input.name.empty()) {
    const std::string stem = std::filesystem::path(input.place.text).stem().string();
    input.place.at.fail(
        fmt::format("an input needs the name that the query knows it by, as in -i {}={}",
                    printable(stem == "-" ? "events" : stem), printable(input.place.text)));
  }
  return input;
}

Bindings::Option read_option(const std::string& argument) {
  const Location at = Location::of_argument("--with", argument);
  const std::size_t equals = argument.find('=');
  const std::size_t dot = argument.rfind('.', equals);
  if (equals == kNone || dot == kNone)
    at.fail("expected NAME.OPTION=VALUE, as in --with events.delay=30s");
  std::string value = argument.substr(equals + 1);
  // As it would be written in a script.
  if (value.size() >= 2 && value.starts_with('\'') && value.ends_with('\'')) {
    value = value.substr(1, value.size() - 2);
  }
  return {argument.substr(0, dot), {argument.substr(dot + 1, equals - dot - 1), value, at, at}};
}

sql::Override read_constant(const std::string& argument) {
  const Location at = Location::of_argument("--set", argument);
  const std::size_t equals = argument.find('=');
  if (equals == kNone) at.fail("expected NAME=VALUE, as in --set timeout=30s");
  const std::size_t first = argument.starts_with('@') ? 1 : 0;
  return {{argument.substr(first, equals - first), at}, argument.substr(equals + 1)};
}

Setting read_output_flag(const std::string& flag, const std::string& value) {
  const Location at = Location::of_argument(flag, value);
  std::string name = flag.substr(2);
  std::ranges::replace(name, '-', '_');
  return {name, value, at, at};
}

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
  try {
    const std::filesystem::path file = *line.script_file;
    // A script from a pipe has no folder of its own.
    std::error_code ignored;
    return {file.string(), read_whole_file(file.string()),
            std::filesystem::is_regular_file(file, ignored) ? file.parent_path() : ""};
  } catch (const RunError& error) {
    const bool looks_like_sql = lower_case(*line.script_file).find("select ") != kNone;
    throw QueryError(looks_like_sql ? "SQL on the command line needs -q before it" : error.what());
  }
}

Bindings read_bindings(const CommandLine& line) {
  Bindings bindings;
  for (const std::string& plugin : line.plugins) bindings.extensions.load_plugin(plugin);
  for (const std::string& input : line.inputs) bindings.inputs.push_back(read_input(input));
  for (const std::string& output : line.outputs)
    bindings.outputs.push_back(read_place("-o", output));
  for (const std::string& option : line.options) bindings.options.push_back(read_option(option));
  for (const std::string& constant : line.constants)
    bindings.constants.push_back(read_constant(constant));
  for (const auto& [flag, value] : line.for_every_output) {
    bindings.for_every_output.push_back(read_output_flag(flag, value));
  }
  return bindings;
}

}  // namespace whilst::cli
