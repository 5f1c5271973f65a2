#pragma once

#include <whilst/over.hpp>

#include "operators/aggregate/aggregator.hpp"

// An aggregate stands in as a call with no kernel. Its arguments are the values that it reads, and
// then any constant. One that is a macro is an expression over several such calls.

namespace whilst::detail {

Expr aggregate_call(const std::shared_ptr<const AggregateFunction>& function,
                    std::vector<Expr> args);

/// Without its columns.
AggregateCall call_of(const Expr& aggregate);
std::vector<Expr> values_read(const Expr& aggregate);

/// Puts what `change` gives in the place of each outermost aggregate. Throws QueryError, naming the
/// `clause`, if there is none.
Expr for_each_aggregate(const Expr& expr, std::string_view clause,
                        const std::function<Expr(const Expr&)>& change);
/// As `ordered`, but after any order that it has already.
Expr with_later_order(const Expr& aggregate, const std::vector<SortKey>& order);

/// Nothing unless the name is that of a macro.
std::optional<Expr> expand_aggregate_macro(std::string_view name, const std::vector<Expr>& args);

}  // namespace whilst::detail
