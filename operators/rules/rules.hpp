#pragma once

#include "engine/plan/rewrite.hpp"

namespace whilst {

/// No rule moves an expression that can fail, or changes the rows that reach one.
Optimizer optimizer();

}  // namespace whilst
