#pragma once

#include <whilst/events.hpp>
#include <whilst/options.hpp>

#include "engine/plan/plan_node.hpp"

namespace whilst {

/// Hands a stream to a subscriber. It has a schema of its own, since rewrites may rename columns.
class OutputNode : public PlanNode {
 public:
  OutputNode(const NodePtr& input, Schema schema, std::string name, OutputOptions options,
             Subscriber subscriber)
      : PlanNode(std::move(schema), {input}),
        name_(std::move(name)),
        options_(std::move(options)),
        subscriber_(std::move(subscriber)) {}

  const std::string& name() const { return name_; }
  const OutputOptions& options() const { return options_; }
  const Subscriber& subscriber() const { return subscriber_; }

  std::string_view kind() const override { return "output"; }
  std::string meaning() const override;
  bool sorts() const override { return options_.sorted; }
  bool needs_eager_inputs(bool /*is_eager*/) const override {
    return options_.shape != Shape::interval || options_.sorted || subscriber_.on_cti != nullptr;
  }
  Properties gives(std::span<const Properties> /*inputs*/) const override { return {}; }
  bool waits_for_ctis() const override { return options_.sorted; }
  std::vector<ColumnSet> reads(const ColumnSet& /*wanted*/) const override {
    return {ColumnSet(schema().size(), true)};
  }
  Rebuilt rebuild(const ColumnSet& wanted, std::span<const Rebuilt> inputs) const override;
  std::unique_ptr<Operator> make_operator(const OperatorContext& context) const override;

 private:
  std::string name_;
  OutputOptions options_;
  Subscriber subscriber_;
};

}  // namespace whilst
