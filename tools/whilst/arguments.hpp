#pragma once

#include "adapters/files/bindings.hpp"
#include "tools/whilst/command_line.hpp"

// What the arguments mean. Mistakes throw QueryError.

namespace whilst::cli {

SourceText read_script(const CommandLine& line);
Bindings read_bindings(const CommandLine& line);

}  // namespace whilst::cli
