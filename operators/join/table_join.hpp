#pragma once

#include "operators/join/join_node.hpp"

namespace whilst {

/// Runs `join` on two tables. Once one is complete, and the other has turned out much larger, the
/// rows of that pass through and are not kept. With `keeps_right`, only the left's can.
///
/// `branches` is how many streams it gives beside its own.
std::unique_ptr<Operator> make_table_join(std::unique_ptr<Operator> join, bool keeps_right,
                                          std::size_t branches, const OperatorContext& context);

}  // namespace whilst
