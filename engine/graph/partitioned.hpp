#pragma once

#include "engine/graph/fragment.hpp"
#include "engine/graph/workers.hpp"

namespace whilst {

struct Sharing {
  std::size_t partitions;
  /// Its results are in order of start only if this is set.
  bool keeps_order;
  /// Whether the graph has enough such operators to keep its workers busy with whole ones.
  bool is_one_of_many;
};

/// An operator that stands for partitions of the fragment, each with a share of the keys, which the
/// workers run. It gives the same events as one would, in an order that does not depend on timing,
/// and saves the same state.
///
/// It has only one partition while its state is small. The plan must outlive it.
std::unique_ptr<Operator> make_partitioned(const FragmentPlan& plan, const OperatorContext& context,
                                           Sharing sharing, Workers& workers);

/// Stands in the graph for a later stage of such an operator, and has that stage's state.
std::unique_ptr<Operator> make_stage(Operator& partitioned, std::size_t stage);

}  // namespace whilst
