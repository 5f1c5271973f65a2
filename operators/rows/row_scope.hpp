#pragma once

#include <map>
#include <optional>

#include "operators/rows/stand_in.hpp"
#include "operators/rows/stream_state.hpp"

namespace whilst::detail {

// From the expressions that lambdas return to those that plan nodes hold.

/// Where each of the rows that expressions may read begins, among the columns of a node's inputs.
class RowPositions {
 public:
  void place(RowId row, std::size_t offset) { offsets_[row] = offset; }
  /// Places the variable's row and its groups' keys, given where its node's columns begin.
  void place(const Variable& variable, std::size_t offset);

  std::size_t offset_of(RowId row) const;

  /// Throws QueryError if the column is of any other row.
  Expr resolve(const ExprNode& column) const {
    return column_ref(offset_of(column.row) + column.position, column.type);
  }

 private:
  std::map<RowId, std::size_t> offsets_;
};

/// A stream while a lambda's expressions are being turned into columns of it. Whatever they need
/// is added at the end of `node()`: the lifetime, the results of stand-ins, and computed columns.
class RowScope {
 public:
  explicit RowScope(const Variable& variable);

  /// The stream's columns from `offset` on may also be read as `row`.
  void alias(RowId row, std::size_t offset) { positions_.place(row, offset); }

  const NodePtr& node() const { return node_; }

  /// The expressions over `node()`.
  std::vector<Expr> resolve(std::span<const Expr> values);
  /// The column that holds each.
  std::vector<std::size_t> columns(std::span<const Expr> values);
  /// The same for a value that is over `node()` already.
  std::size_t column_of_resolved(const Expr& value) { return columns_of_resolved({&value, 1})[0]; }
  /// The same, followed by the key of any `group_apply` around the stream.
  std::vector<std::size_t> key(std::span<const Expr> values);
  /// What orders events with equal starts: `order_by`, then their arrival where that is known, and
  /// otherwise their columns.
  std::vector<std::size_t> ties(std::span<const Expr> order_by);

  /// The stream with `items` in the place of the user's columns.
  StreamState project(const Row& items);
  /// The stream with its own columns, and the events that `node()` has.
  StreamState current() const;
  /// Keeps the events for which all the terms are true. Those that cannot fail go first, in a
  /// filter of their own. So they guard the others in whatever order they were written, and the
  /// optimizer may move them.
  void filter(std::vector<Expr> terms);

  // For the expansion of stand-ins.
  const StreamState& stream() const { return stream_; }
  const RowPositions& positions() const { return positions_; }
  /// Adds the lifetime if the values read it, and expands their stand-ins. Window functions go
  /// before subqueries, which cut events.
  void prepare(std::span<const Expr> values);
  /// An expression that reads the start.
  Expr start() const;
  /// What tells rows apart, whenever they start: their arrival if `by_arrival` and that is known,
  /// and otherwise their columns and the results of stand-ins.
  std::vector<std::size_t> identity(bool by_arrival) const;
  /// Totals become a table, as they must where they meet other rows.
  void meet_others();
  /// Goes on with a node that begins with the columns of `node()`.
  void continue_with(NodePtr wider, bool cuts_events);
  /// `value` is over `node()`.
  void define(const Expr& call, const Expr& value);

 private:
  void add_lifetime_if_read(std::span<const Expr> values);
  void add_lag(const Expr& lag);
  std::vector<std::size_t> columns_of_resolved(std::span<const Expr> resolved);
  Expr resolved_row_order(const Expr& order);
  std::size_t width() const { return node_->schema().size(); }

  StreamState stream_;
  NodePtr node_;
  RowPositions positions_;
  std::optional<Type> lifetime_type_;
  bool has_end_ = false;
  bool is_cut_ = false;
  std::map<std::string, std::size_t> added_;  // Columns, by the signatures of their expressions.
  /// Each stand-in and its value, by its signature.
  std::map<std::string, std::pair<Expr, Expr>> defined_;
  std::vector<std::size_t> results_;  // The columns that stand-ins have added.
};

/// The events for which all the terms are true.
StreamState filtered(const Variable& own, std::vector<Expr> terms);

std::vector<Expr> values_of(const Row& items);

}  // namespace whilst::detail
