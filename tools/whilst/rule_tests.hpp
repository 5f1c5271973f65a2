#pragma once

#include "tools/whilst/command_line.hpp"

namespace whilst::cli {

/// `whilst test`. Returns whether all have passed. If a test cannot be run, it throws QueryError
/// once it has run the others.
bool run_rule_tests(const CommandLine& line);

}  // namespace whilst::cli
