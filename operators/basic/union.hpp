#pragma once

#include "engine/plan/plan_node.hpp"

namespace whilst {

/// All the events of all its inputs, which have the same types. The names are the first input's.
class UnionNode : public PlanNode {
 public:
  explicit UnionNode(const std::vector<NodePtr>& inputs) : PlanNode(inputs[0]->schema(), inputs) {}

  std::string_view kind() const override { return "union"; }
  bool needs_eager_inputs(bool is_eager) const override { return is_eager; }
  Properties gives(std::span<const Properties> inputs) const override;
  std::vector<ColumnSet> reads(const ColumnSet& wanted) const override;
  Rebuilt rebuild(const ColumnSet& wanted, std::span<const Rebuilt> inputs) const override;
  std::unique_ptr<Operator> make_operator(const OperatorContext& context) const override;
};

/// Matches columns by position, and converts them to their common types. Throws QueryError where
/// there is none.
NodePtr make_union(std::span<const NodePtr> inputs);

/// The first's names, with the types that hold both. `what` names the construct in the error.
Schema common_schema(Schema common, const Schema& other, std::string_view what);

}  // namespace whilst
