#pragma once

#include <initializer_list>
#include <utility>

#include "engine/plan/plan_node.hpp"

// From the expressions that lambdas return to those that plan nodes hold.

namespace whilst::detail {

/// The name of the call that stands for `is_empty()`. Its attachment is the stream's Variable, and
/// its argument is the predicate that ties that stream to the enclosing row.
inline constexpr const char* kIsEmpty = "is_empty";

RowId new_row_id();

/// The row that a lambda sees of one stream.
struct Variable {
  NodePtr node;
  RowId id = new_row_id();

  Row row() const;
};

bool asks_if_empty(const Expr& expr);
bool reads_other_rows(const Expr& expr, RowId own);

/// A join's predicate, over the variables' columns side by side. Throws QueryError if it reads
/// anything else.
Expr resolve(const Expr& expr, std::initializer_list<Variable> variables);

/// The same for items over `input`, whose columns are the variables'. They may read the lifetime
/// too, and the node that is returned with them then has it as further columns.
std::pair<NodePtr, Row> resolve_over(const NodePtr& input, const Row& items,
                                     std::initializer_list<Variable> variables);

}  // namespace whilst::detail
