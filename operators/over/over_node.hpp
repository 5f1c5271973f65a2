#pragma once

#include "engine/plan/plan_node.hpp"
#include "operators/over/over_spec.hpp"

namespace whilst {

/// Adds a column for each of some window functions. None is pruned, since each may cut events.
class OverNode : public PlanNode {
 public:
  OverNode(const NodePtr& input, OverSpec spec);

  const OverSpec& spec() const { return spec_; }
  /// For `why`. Of `partition`, which has the rows that the node saw together, the others that the
  /// results of the rows `own` were computed from, or that kept those out of a top.
  Batch rows_read(const Batch& partition, Rows own) const;

  std::string_view kind() const override { return spec_.top ? "top" : "over"; }
  std::string meaning() const override;
  std::string unshown_meaning() const override;
  std::string signature() const override;
  Needs needs(Port port) const override;
  Properties gives(std::span<const Properties> inputs) const override;
  bool waits_for_ctis() const override { return true; }
  Partitioning partitioning() const override;
  bool can_fail() const override;
  bool runs_user_code() const override;
  std::size_t filterable_as(std::size_t column) const override;
  std::optional<Warning> warning(std::span<const Properties> inputs) const override;
  Lookback lookback() const override;
  Span reach(Port port, Span span) const override;
  bool reacts_to_absence(Port /*port*/, const Properties& /*input*/) const override { return true; }
  std::vector<ColumnSet> reads(const ColumnSet& wanted) const override;
  Rebuilt rebuild(const ColumnSet& wanted, std::span<const Rebuilt> inputs) const override;
  std::unique_ptr<Operator> make_operator(const OperatorContext& context) const override;

 private:
  std::size_t input_width() const { return inputs()[0]->schema().size(); }
  /// A table has only one instant.
  bool is_whole() const {
    return spec_.mode == OverSpec::Mode::whole || time_kind() == TimeKind::timeless;
  }

  OverSpec spec_;
};

/// The ranks that pass a comparison of `rank` with a constant. Nothing for any other term.
std::optional<OverSpec::Top> top_of(const Expr& term, const Expr& rank, OverCall::Kind kind);

}  // namespace whilst
