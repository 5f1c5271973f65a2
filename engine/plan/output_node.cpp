#include "engine/plan/output_node.hpp"

#include "engine/exec/egress.hpp"

namespace whilst {

std::string OutputNode::meaning() const {
  std::string text = name_;
  if (options_.shape != Shape::interval) {
    text += options_.shape == Shape::edge ? ", as edges" : ", as points";
  }
  return options_.sorted ? text + ", sorted" : text;
}

Rebuilt OutputNode::rebuild(const ColumnSet& /*wanted*/, std::span<const Rebuilt> inputs) const {
  return {std::make_shared<OutputNode>(inputs[0].node, schema(), name_, options_, subscriber_),
          inputs[0].positions};
}

std::unique_ptr<Operator> OutputNode::make_operator(const OperatorContext& context) const {
  return std::make_unique<Egress>(options_, subscriber_, context);
}

}  // namespace whilst
