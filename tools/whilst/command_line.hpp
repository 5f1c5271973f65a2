#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace whilst::cli {

/// The arguments, as they were given.
struct CommandLine {
  enum class Command : std::uint8_t { run, serve, explain, why, diff, test, codegen };

  Command command = Command::run;
  std::optional<std::string> script_file;
  std::optional<std::string> query;
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  std::vector<std::string> options;
  std::vector<std::string> constants;
  std::vector<std::string> plugins;
  /// Flags such as --format, each with its value.
  std::vector<std::pair<std::string, std::string>> for_every_output;
  std::optional<std::string> rejects;
  std::optional<std::size_t> batch_size;
  std::optional<std::size_t> threads;
  /// For the commands that write no outputs.
  std::string answer_format = "text";
  bool no_optimize = false;
  bool no_reloads = false;
  bool stats = false;
  bool analyze = false;
  std::optional<std::string> timeline;

  std::optional<std::string> at;
  std::optional<std::string> where;
  std::optional<std::string> output_name;
  std::size_t limit = 10;

  std::optional<std::string> memory_limit;
  std::optional<std::string> record;
  std::optional<std::string> record_size;
  std::optional<std::string> record_age;
  std::optional<std::string> replay;
  std::optional<std::string> speed;

  std::optional<std::string> state;
  std::optional<std::string> on_change;
  std::optional<std::string> checkpoint_every;
  std::optional<std::string> http;
  std::optional<std::string> token_file;
  std::optional<std::string> certificate_file;
  std::optional<std::string> key_file;
  std::vector<std::string> host_names;
  std::optional<std::size_t> most_connections;
  bool insecure = false;

  /// For `diff`, `test` and `codegen`.
  std::vector<std::string> files;
  std::optional<std::string> junit;
  std::string code_file = "-";
  bool sql = false;
  bool cpp = false;
};

/// Nothing if it has printed the help or the version. Throws QueryError if the arguments are wrong.
std::optional<CommandLine> parse_command_line(int argc, const char* const* argv);

}  // namespace whilst::cli
