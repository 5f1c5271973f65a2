#pragma once

#include "engine/graph/fragment.hpp"
#include "engine/graph/workers.hpp"

namespace whilst {

/// An operator that stands for `partitions` of the fragment, each with a share of the keys, which
/// the workers run. It gives the same events as one would, in an order that does not depend on
/// timing, and saves the same state.
///
/// It has only one partition while its state is small. The plan must outlive it. Its results are in
/// order of start only if it `keeps_order`.
std::unique_ptr<Operator> make_partitioned(const FragmentPlan& plan, const OperatorContext& context,
                                           std::size_t partitions, bool keeps_order,
                                           Workers& workers);

}  // namespace whilst
