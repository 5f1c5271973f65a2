#pragma once

#include "engine/plan/plan_node.hpp"

namespace whilst {

/// Gives a stream a name for pictures and explanations. It reads nothing, so that it changes no
/// run: of the view's columns it has only those that the query reads.
class ViewNode : public PlanNode {
 public:
  /// `columns` has the position in the input of each field.
  ViewNode(const NodePtr& input, std::string name, Schema fields, std::vector<std::size_t> columns)
      : PlanNode(std::move(fields), {input}),
        name_(std::move(name)),
        columns_(std::move(columns)) {}

  const std::vector<std::size_t>& columns() const { return columns_; }

  std::string_view kind() const override { return "view"; }
  std::string meaning() const override { return name_; }
  bool needs_eager_inputs(bool is_eager) const override { return is_eager; }
  Properties gives(std::span<const Properties> /*inputs*/) const override { return {}; }
  std::vector<ColumnSet> reads(const ColumnSet& /*wanted*/) const override {
    return {ColumnSet(inputs()[0]->schema().size())};
  }
  Rebuilt rebuild(const ColumnSet& /*wanted*/, std::span<const Rebuilt> inputs) const override {
    std::vector<std::size_t> columns = moved(columns_, inputs[0].positions);
    ColumnSet kept;
    for (const std::size_t column : columns) kept.push_back(column != kDropped);
    std::erase(columns, kDropped);
    return {std::make_shared<ViewNode>(inputs[0].node, name_, pick(schema(), members(kept)),
                                       std::move(columns)),
            packed_positions(kept)};
  }
  std::unique_ptr<Operator> make_operator(const OperatorContext& /*context*/) const override {
    return std::make_unique<Operator>();
  }

 private:
  std::string name_;
  std::vector<std::size_t> columns_;
};

}  // namespace whilst
