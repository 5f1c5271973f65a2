#pragma once

#include <whilst/untyped_stream.hpp>

#include "operators/builder/range_join.hpp"
#include "operators/rows/row_scope.hpp"

namespace whilst::detail {

/// The parts of the left's events during which the side has no match, and during which one of the
/// sides has. Both may be range joins.
NodePtr without_matches(const NodePtr& left, const SemiJoinSide& side,
                        std::vector<std::size_t> outputs);
NodePtr with_matches(const NodePtr& left, std::vector<SemiJoinSide> sides,
                     std::vector<std::size_t> outputs);

/// That events of two streams are in the same group, for each grouping that both are in.
std::vector<Expr> same_group(const StreamState& left, const RowPositions& of_left,
                             const StreamState& right, const RowPositions& of_right);
[[noreturn]] void refuse_ungrouped_left();

/// The expression with the columns of `row` in the place of the variable's.
Expr reading(const Expr& expr, const Variable& variable, const Row& row);
/// Those of the row's columns that the expression reads of the variable.
Row columns_read(const Expr& expr, const Variable& variable, const Row& row);
/// That each of `first` is not distinct from the one of `second` in the same place.
Expr all_same(const Row& first, const Row& second);
UntypedStream selected(const UntypedStream& stream, const UntypedStream::Unary<Row>& items);

}  // namespace whilst::detail
