#pragma once

#include "adapters/files/bindings.hpp"
#include "tools/whilst/command_line.hpp"

// What the arguments mean. Mistakes throw QueryError.

namespace whilst::cli {

SourceText read_script(const CommandLine& line);
Bindings read_bindings(const CommandLine& line);

/// The value of a flag, with its place for errors.
std::optional<sql::Name> read_argument(std::string_view flag,
                                       const std::optional<std::string>& value);

}  // namespace whilst::cli
