#pragma once

#include "operators/pattern/match_spec.hpp"

namespace whilst {

/// MATCH_RECOGNIZE, over points. Each result has the key's columns, and then the measures.
class MatchNode : public PlanNode {
 public:
  MatchNode(const NodePtr& input, MatchSpec spec);

  const MatchSpec& spec() const { return spec_; }

  std::string_view kind() const override { return "match"; }
  std::string meaning() const override;
  std::string unshown_meaning() const override;
  std::string signature() const override;
  Needs needs(Port /*port*/) const override { return Needs::by_start(spec_.key, spec_.ties); }
  Properties gives(std::span<const Properties> inputs) const override;
  bool waits_for_ctis() const override { return true; }
  Partitioning partitioning() const override;
  bool has_cti_by_key() const override { return true; }
  bool can_fail() const override;
  bool is_repeatable() const override;
  bool runs_user_code() const override;
  std::string_view memory_advice() const override;
  std::size_t filterable_as(std::size_t column) const override {
    return column < spec_.key.size() ? spec_.key[column] : kDropped;
  }
  std::optional<Warning> warning(std::span<const Properties> inputs) const override;
  Lookback lookback() const override;
  bool reacts_to_absence(Port /*port*/, const Properties& /*input*/) const override { return true; }
  std::vector<ColumnSet> reads(const ColumnSet& wanted) const override;
  Rebuilt rebuild(const ColumnSet& wanted, std::span<const Rebuilt> inputs) const override;
  std::unique_ptr<Operator> make_operator(const OperatorContext& context) const override;

 private:
  /// With only the measures that are wanted, or can fail.
  MatchSpec pruned(ColumnSet& wanted) const;

  MatchSpec spec_;
};

/// Adds `PatternRows::labels` for each row of the node's input.
void add_labels_of(const MatchSpec& spec, const Batch& rows, Buffer<LabelSet>& labels);

std::unique_ptr<Operator> make_match(const MatchSpec& spec, const Schema& input,
                                     const OperatorContext& context);

}  // namespace whilst
