#pragma once

#include <whilst/over.hpp>

#include "engine/expr/node.hpp"

// Calls that have no kernel, and stand in for operators while a query is built. Those that have
// none of these names are aggregates.

namespace whilst::detail {

class RowScope;

/// Its arguments are the value, the distance, the size of the key, `within`, the key and the order.
inline constexpr const char* kLag = "lag";
inline constexpr const char* kWindowFunction = "window function";
inline constexpr const char* kSignal = "function of samples";
inline constexpr const char* kIsEmpty = "is_empty";
inline constexpr const char* kScalarSubquery = "scalar subquery";
inline constexpr const char* kGrouping = "GROUPING";
/// It becomes a `sort_key` of its arguments, and then of the start and what orders equal starts.
inline constexpr const char* kRowOrder = "row order";

/// The attachment of a window function or a subquery derives from this.
struct StandIn {
  /// Adds the operators for some calls of its kind, and defines each call.
  void (*expand)(RowScope& rows, std::span<const Expr> calls);
};

template <class Attachment = StandIn>
const Attachment& attachment_of(const Expr& call) {
  return static_cast<const Attachment&>(
      *static_cast<const StandIn*>(call.node().function->attachment.get()));
}

bool is_stand_in(const Expr& part);
bool is_aggregate(const Expr& part);
bool is_subquery(const Expr& part);
/// A `lag` and a signal too.
bool is_window_function(const Expr& part);
bool reads_lifetime(const Expr& part);

/// Throws QueryError if the part is a stand-in, which can have no meaning `where` it is.
void refuse_stand_in(const Expr& part, std::string_view where);
/// The same for any part of the expression but a subquery.
void refuse_stand_ins(const Expr& expr, std::string_view where);

/// The arguments of `sort_key` and kRowOrder: each value, and then a constant for its direction.
std::vector<Expr> sort_key_arguments(std::span<const SortKey> keys);
/// A STRING whose bytes compare as the rows do.
Expr sort_key(std::vector<Expr> arguments);
Expr row_order(std::vector<Expr> arguments);

}  // namespace whilst::detail
