#pragma once

#include <functional>

#include "engine/exec/stepped_operator.hpp"

namespace whilst {

using MakeStepped = std::function<std::unique_ptr<SteppedOperator>()>;

/// Runs the `quick` operator until that is overwhelmed, or a step is very large, and then gives its
/// state to the `steady` one for good. That must restore what either saves.
std::unique_ptr<Operator> make_switching(std::size_t ports, std::size_t batch_size,
                                         MakeStepped quick, MakeStepped steady);

}  // namespace whilst
