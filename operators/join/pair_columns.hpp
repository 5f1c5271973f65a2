#pragma once

#include <array>

#include "operators/join/join_node.hpp"

namespace whilst {

using JoinSides = std::array<KeyedRows, 2>;

/// Pairs of rows, as a list for each side.
using PairRows = std::array<Buffer<RowIndex>, 2>;

/// The pairs' values in one stored column, counting through the left's and then the right's.
Column pair_column(const JoinSides& sides, const PairRows& pairs, std::size_t position);

/// The pairs of which the residual is true. Those on which it fails go to `faults`, in order.
Buffer<RowIndex> select_pairs(const Expr& residual, const JoinSides& sides, const PairRows& pairs,
                              Faults& faults);

}  // namespace whilst
