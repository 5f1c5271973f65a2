#include "engine/plan/amendment.hpp"

namespace whilst {
namespace {

/// Its inputs are numbered as the editions are. It never reaches a graph.
class AmendmentNode : public PlanNode {
 public:
  AmendmentNode(const NodePtr& before, const NodePtr& now)
      : PlanNode(now->schema(), {before, now}) {
    set_time_kind(now->time_kind());
  }

  std::string_view kind() const override { return "amendment"; }
  Properties gives(std::span<const Properties> inputs) const override { return inputs.back(); }
  std::vector<ColumnSet> reads(const ColumnSet& wanted) const override { return {wanted, wanted}; }
  Rebuilt rebuild(const ColumnSet& /*wanted*/, std::span<const Rebuilt> inputs) const override {
    return {make_amendment(inputs[0].node, inputs[1].node), inputs[1].positions};
  }
  std::unique_ptr<Operator> make_operator(const OperatorContext& /*context*/) const override {
    return nullptr;
  }
};

}  // namespace

NodePtr make_amendment(const NodePtr& before, const NodePtr& now) {
  return std::make_shared<AmendmentNode>(before, now);
}

Roots in_edition(const Roots& roots, Edition edition) {
  return transform(roots, [=](const NodePtr& node, const PlanNode& /*original*/) {
    return node->as<AmendmentNode>() == nullptr ? node
                                                : node->inputs()[static_cast<std::size_t>(edition)];
  });
}

}  // namespace whilst
