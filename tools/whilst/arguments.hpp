#pragma once

#include "adapters/batch/batch_job.hpp"
#include "tools/whilst/command_line.hpp"

// What the arguments mean. Mistakes throw QueryError.

namespace whilst::cli {

/// Throws QueryError if it cannot be read.
SourceText read_script_file(const std::filesystem::path& file);
SourceText read_script(const CommandLine& line);
/// Where a server keeps its state.
std::optional<std::string> state_folder(const CommandLine& line, const SourceText& script);
Bindings read_bindings(const CommandLine& line);

/// The value of a flag, with its place for errors.
std::optional<sql::Name> read_argument(std::string_view flag,
                                       const std::optional<std::string>& value);

/// Options whose one setting, if it was given, has the flag for its name.
Settings flag_as_setting(const std::string& flag, const std::optional<std::string>& value);
std::optional<std::size_t> read_memory_limit(const CommandLine& line);
std::optional<record::RecordOptions> read_record_options(const CommandLine& line);
std::optional<double> read_speed(const CommandLine& line);
BatchSetup read_batch_setup(const CommandLine& line);

}  // namespace whilst::cli
