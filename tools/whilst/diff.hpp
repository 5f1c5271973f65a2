#pragma once

#include "tools/whilst/command_line.hpp"

namespace whilst::cli {

/// `whilst diff`. Returns whether the scripts give the same.
bool compare_scripts(const CommandLine& line);

}  // namespace whilst::cli
