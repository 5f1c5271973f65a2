#pragma once

#include "engine/plan/rewrite.hpp"

namespace whilst {

/// No rule moves an expression that can fail, or changes the rows that reach one.
Optimizer optimizer();

/// The names of the rules that key groups are chosen without. Saved groups were shared out by plans
/// that had none of them.
std::vector<std::string> rules_after_key_groups();

}  // namespace whilst
