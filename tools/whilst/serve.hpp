#pragma once

#include "tools/whilst/command_line.hpp"

namespace whilst::cli {

/// `whilst serve`: returns after SIGINT or SIGTERM.
void run_server(const CommandLine& line);

}  // namespace whilst::cli
