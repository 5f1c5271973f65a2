#pragma once

#include "engine/plan/plan_node.hpp"

namespace whilst {

/// Gives each event new values, and leaves its lifetime.
class ProjectNode : public PlanNode {
 public:
  ProjectNode(const NodePtr& input, Row items);

  const Row& items() const { return items_; }

  std::string_view kind() const override { return "project"; }
  std::string meaning() const override;
  std::string unshown_meaning() const override;
  std::string signature() const override;
  Properties gives(std::span<const Properties> inputs) const override;
  bool keeps_events() const override { return !can_fail(); }
  std::size_t copied_from(std::size_t column) const override;
  RowWork row_work() const override;
  bool can_fail() const override;
  bool is_repeatable() const override;
  /// A row that fails is reported when it starts.
  bool needs_eager_inputs(bool is_eager) const override { return is_eager || can_fail(); }
  std::vector<ColumnSet> reads(const ColumnSet& wanted) const override;
  Rebuilt rebuild(const ColumnSet& wanted, std::span<const Rebuilt> inputs) const override;
  std::unique_ptr<Operator> make_operator(const OperatorContext& context) const override;

 private:
  /// An item that can fail stays, wanted or not, since it decides which rows are bad.
  ColumnSet kept(const ColumnSet& wanted) const;

  Row items_;
};

NodePtr make_project(const NodePtr& input, Row items);

/// A reference to each column of the schema, under its own name.
Row columns_of(const Schema& schema, RowId row = kInputRow);

}  // namespace whilst
