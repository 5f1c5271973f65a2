#pragma once

#include <whilst/extensions.hpp>

#include "tools/whilst/test_file.hpp"

namespace whilst::cli {

/// Runs the script on the test's tables alone, under a clock of its own. Returns a report for each
/// expectation that is not met. Mistakes in the test or the script throw QueryError.
std::vector<std::string> run_rule_test(const RuleTest& test, const std::string& file,
                                       const Extensions& extensions);

}  // namespace whilst::cli
