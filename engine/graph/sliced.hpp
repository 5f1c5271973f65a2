#pragma once

#include "engine/graph/fragment.hpp"
#include "engine/graph/workers.hpp"

namespace whilst {

/// An operator for a fragment that takes each row by itself. It gives each of `threads` a slice of
/// a batch, and answers within the call, so a row that fails can still name its record.
std::unique_ptr<Operator> make_sliced(const FragmentPlan& plan, const OperatorContext& context,
                                      std::size_t threads, Workers& workers);

}  // namespace whilst
