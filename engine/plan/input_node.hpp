#pragma once

#include <whilst/options.hpp>

#include "engine/plan/plan_node.hpp"

namespace whilst {

/// An input as it was declared.
struct InputSpec {
  std::string name;
  Schema schema;
  InputOptions options;

  bool is_table() const { return options.time == TimeKind::timeless; }
  Advance advance() const {
    return options.advance.value_or(options.delay ? Advance::increasing : Advance::manual);
  }
  Time delay() const { return options.delay.value_or(0).ticks(); }

  /// The schema, and then one more column: a number that grows in order of arrival.
  Schema numbered_schema() const;
  std::size_t number_column() const { return schema.size(); }

  /// Throws QueryError if the options contradict each other. A delay settles the kind of time.
  static std::shared_ptr<const InputSpec> checked(InputSpec spec);
};

/// Gives those columns of an input's numbered schema that the query reads.
class InputNode : public PlanNode {
 public:
  InputNode(const std::shared_ptr<const InputSpec>& spec, std::vector<std::size_t> columns)
      : PlanNode(pick(spec->numbered_schema(), columns), {}, spec->options.time),
        spec_(spec),
        columns_(std::move(columns)) {}

  const InputSpec& spec() const { return *spec_; }
  const std::vector<std::size_t>& columns() const { return columns_; }

  std::string_view kind() const override { return "input"; }
  std::string detail() const override;
  std::string signature() const override;
  Properties gives(std::span<const Properties> inputs) const override;
  std::vector<ColumnSet> reads(const ColumnSet& /*wanted*/) const override { return {}; }
  Rebuilt rebuild(const ColumnSet& wanted, std::span<const Rebuilt> inputs) const override;
  std::unique_ptr<Operator> make_operator(const OperatorContext& context) const override;

 private:
  std::shared_ptr<const InputSpec> spec_;
  std::vector<std::size_t> columns_;
};

}  // namespace whilst
