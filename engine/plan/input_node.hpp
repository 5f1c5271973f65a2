#pragma once

#include <set>
#include <whilst/options.hpp>

#include "engine/exec/input_spec.hpp"
#include "engine/plan/plan_node.hpp"

namespace whilst {

/// Gives those columns of an input's numbered schema that the query reads.
class InputNode : public PlanNode {
 public:
  InputNode(const std::shared_ptr<const InputSpec>& spec, std::vector<std::size_t> columns,
            std::set<std::size_t> reading = {})
      : PlanNode(pick(spec->numbered_schema(), columns), {}, spec->options.time),
        spec_(spec),
        columns_(std::move(columns)),
        reading_(std::move(reading)) {}

  /// A copy that is shared only with those for the same columns.
  NodePtr as_reading(std::set<std::size_t> columns) const {
    return std::make_shared<InputNode>(spec_, columns_, std::move(columns));
  }

  /// A copy that knows of a column which repeats the start. Only the builder asks for that.
  NodePtr with_start_in(std::size_t column) const {
    const auto copy = std::make_shared<InputNode>(spec_, columns_, reading_);
    copy->start_column_ = column;
    return copy;
  }
  /// kDropped if there is none.
  std::size_t start_column() const { return start_column_; }

  const InputSpec& spec() const { return *spec_; }
  const std::shared_ptr<const InputSpec>& shared_spec() const { return spec_; }
  const std::vector<std::size_t>& columns() const { return columns_; }

  std::string_view kind() const override { return "input"; }
  std::string meaning() const override;
  std::string signature() const override;
  Properties gives(std::span<const Properties> inputs) const override;
  std::vector<ColumnSet> reads(const ColumnSet& /*wanted*/) const override { return {}; }
  NodePtr when_live(TimeKind kind) const override;
  Rebuilt rebuild(const ColumnSet& wanted, std::span<const Rebuilt> inputs) const override;
  std::unique_ptr<Operator> make_operator(const OperatorContext& context) const override;

 private:
  std::shared_ptr<const InputSpec> spec_;
  std::vector<std::size_t> columns_;
  std::set<std::size_t> reading_;
  std::size_t start_column_ = kDropped;
};

NodePtr make_observed_input();

}  // namespace whilst
