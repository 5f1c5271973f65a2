#pragma once

#include <whilst/untyped_stream.hpp>

#include "operators/aggregate/aggregate_node.hpp"
#include "operators/rows/stream_state.hpp"

// The results of an aggregate for groups that have no events, as macros. Each function that gives a
// node gives the aggregate's columns.

namespace whilst::detail {

Value result_for_no_rows(const AggregateCall& call);

/// The aggregate's results, and one for each key of `domain` while that has none.
NodePtr with_empty_groups_of(const std::shared_ptr<const AggregateNode>& aggregate,
                             const NodePtr& domain);

/// The aggregate's results, and those that `fill => length` asks for.
NodePtr with_filled_groups(const std::shared_ptr<const AggregateNode>& aggregate, Time length,
                           TimeKind kind);

/// For an aggregate with no key: its empty spans or windows, within `observed`.
NodePtr empty_groups_within(const std::shared_ptr<const AggregateNode>& aggregate,
                            const NodePtr& observed);

/// What a HAVING does with empty groups. It reads `keys` columns and then the results of `calls`,
/// as the row `row`.
class HavingTest {
 public:
  HavingTest(Expr having, RowId row, std::size_t keys, std::vector<AggregateCall> calls)
      : having_(std::move(having)), row_(row), keys_(keys), calls_(std::move(calls)) {}

  bool may_pass_empty_group() const;
  /// `counts_all` has, for each call, whether it counts every row.
  bool passes_only_empty_groups(const std::vector<bool>& counts_all) const;

 private:
  /// The position among the calls, if the part is the result of one.
  std::optional<std::size_t> call_at(const Expr& part) const;

  Expr having_;
  RowId row_;
  std::size_t keys_;
  std::vector<AggregateCall> calls_;
};

}  // namespace whilst::detail
