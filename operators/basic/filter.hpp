#pragma once

#include "engine/plan/plan_node.hpp"

namespace whilst {

/// Keeps the events for which the predicate is true.
class FilterNode : public PlanNode {
 public:
  FilterNode(const NodePtr& input, Expr predicate, bool is_screened = false)
      : PlanNode(input->schema(), {input}),
        predicate_(std::move(predicate)),
        is_screened_(is_screened) {}

  const Expr& predicate() const { return predicate_; }
  /// Whether the optimizer has put a copy of it, which cannot fail, further down.
  bool is_screened() const { return is_screened_; }

  std::string_view kind() const override { return "filter"; }
  std::string meaning() const override { return to_sql(predicate_, schema()); }
  std::string signature() const override { return whilst::signature(predicate_); }
  Properties gives(std::span<const Properties> inputs) const override { return inputs[0]; }
  std::optional<Expr> kept_where() const override { return predicate_; }
  RowWork row_work() const override { return row_work_of(predicate_); }
  bool can_fail() const override { return predicate_.node().can_fail; }
  bool is_repeatable() const override { return is_pure(predicate_); }
  bool reacts_to_absence(Port port, const Properties& input) const override;
  /// A row that fails is reported when it starts.
  bool needs_eager_inputs(bool is_eager) const override { return is_eager || can_fail(); }
  std::vector<ColumnSet> reads(const ColumnSet& wanted) const override;
  Rebuilt rebuild(const ColumnSet& wanted, std::span<const Rebuilt> inputs) const override;
  std::unique_ptr<Operator> make_operator(const OperatorContext& context) const override;

 private:
  Expr predicate_;
  bool is_screened_;
};

/// The input itself, if the predicate is simply true.
NodePtr make_filter(const NodePtr& input, const Expr& predicate);

}  // namespace whilst
