#pragma once

#include <span>

#include "engine/plan/rewrite.hpp"

namespace whilst {

/// The optimizer. No rule moves an expression that can fail, or changes the rows that reach one.
std::span<const Rule> optimizer_rules();

}  // namespace whilst
