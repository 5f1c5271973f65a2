#include "operators/join/shared_index.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <map>

#include "operators/join/anti_join.hpp"
#include "operators/join/table_join.hpp"

namespace whilst {
namespace {

using JoinPtr = std::shared_ptr<const JoinNode>;
/// By branch.
using Joins = std::array<JoinPtr, 2>;

Rebuilt whole(NodePtr node) {
  const ColumnSet all(node->schema().size(), true);
  return {std::move(node), packed_positions(all)};
}

/// It has no stream of its own, only the two branches.
class SharedIndexNode : public PlanNode {
 public:
  SharedIndexNode(const Joins& joins, const std::vector<NodePtr>& inputs) : PlanNode({}, inputs) {
    for (const std::size_t branch : {kPairs, kGaps}) {
      joins_[branch] = std::make_shared<JoinNode>(joins[branch]->join_kind(), inputs[kLeft],
                                                  inputs[kRight], joins[branch]->spec());
    }
  }

  const JoinNode& join(std::size_t branch) const { return *joins_.at(branch); }

  std::string_view kind() const override { return "shared index"; }
  std::string signature() const override {
    return fmt::format("{}; {}", join(kPairs).signature(), join(kGaps).signature());
  }
  std::vector<const PlanNode*> stands_for() const override { return {&join(kPairs), &join(kGaps)}; }
  Needs needs(Port port) const override { return join(kPairs).needs(port); }
  Properties gives(std::span<const Properties> inputs) const override {
    return {.branches = {join(kPairs).gives(inputs), join(kGaps).gives(inputs)}};
  }
  bool waits_for_ctis() const override { return true; }
  Partitioning partitioning() const override { return join(kPairs).partitioning(); }
  std::optional<Warning> warning(std::span<const Properties> inputs) const override {
    return join(kPairs).warning(inputs);
  }

  std::vector<ColumnSet> reads(const ColumnSet& /*wanted*/) const override {
    return {ColumnSet(inputs()[kLeft]->schema().size(), true),
            ColumnSet(inputs()[kRight]->schema().size(), true)};
  }
  Rebuilt rebuild(const ColumnSet& /*wanted*/, std::span<const Rebuilt> inputs) const override {
    return whole(std::make_shared<SharedIndexNode>(
        joins_, std::vector{inputs[kLeft].node, inputs[kRight].node}));
  }

  std::unique_ptr<Operator> make_operator(const OperatorContext& context) const override {
    JoinNode::Spec both = join(kPairs).spec();
    const auto pair_width = std::ssize(both.outputs);
    std::ranges::copy(join(kGaps).spec().outputs, std::back_inserter(both.outputs));
    JoinLayout layout = JoinNode(kInnerJoin, inputs()[kLeft], inputs()[kRight], both).layout();
    std::vector gap_outputs(layout.outputs.begin() + pair_width, layout.outputs.end());
    layout.outputs.resize(static_cast<std::size_t>(pair_width));
    auto shared = make_inner_and_anti_join(std::move(layout), std::move(gap_outputs), context);
    if (time_kind() != TimeKind::timeless) return shared;
    return make_table_join(std::move(shared), true, joins_.size(), context);
  }

 private:
  Joins joins_;
};

/// Stands where one of the joins stood, and passes its branch on.
class BranchNode : public PlanNode {
 public:
  BranchNode(const NodePtr& index, std::size_t branch)
      : PlanNode(index->as<SharedIndexNode>()->join(branch).schema(), {index}), branch_(branch) {}

  std::string_view kind() const override { return join().kind(); }
  std::string meaning() const override { return join().condition(); }
  std::vector<const PlanNode*> stands_for() const override { return {&join()}; }
  std::optional<std::size_t> branch() const override { return branch_; }
  RowWork row_work() const override { return RowWork::picks_columns; }
  bool needs_eager_inputs(bool is_eager) const override { return is_eager; }
  Properties gives(std::span<const Properties> inputs) const override {
    return inputs[0].branches[branch_];
  }
  std::vector<ColumnSet> reads(const ColumnSet& /*wanted*/) const override { return {{}}; }
  Rebuilt rebuild(const ColumnSet& /*wanted*/, std::span<const Rebuilt> inputs) const override {
    return whole(std::make_shared<BranchNode>(inputs[0].node, branch_));
  }
  std::unique_ptr<Operator> make_operator(const OperatorContext& /*context*/) const override {
    return std::make_unique<Operator>();
  }

 private:
  const JoinNode& join() const { return inputs()[0]->as<SharedIndexNode>()->join(branch_); }

  std::size_t branch_;
};

/// Equal for joins that find the same pairs.
std::string probe_of(const JoinNode& join) {
  const JoinNode::Spec& spec = join.spec();
  return fmt::format("{} {} {} {} {}", fmt::ptr(join.inputs()[kLeft].get()),
                     fmt::ptr(join.inputs()[kRight].get()), spec.keys, members(spec.nulls_match),
                     signature(spec.residual));
}

std::optional<std::size_t> branch_of(const JoinNode* join) {
  // Each join reports the pairs that its predicate fails on, and the optimizer must not change
  // that.
  if (join == nullptr || join->can_fail()) return std::nullopt;
  if (&join->join_kind() == &kInnerJoin) return kPairs;
  return &join->join_kind() == &kAntiJoin ? std::optional(kGaps) : std::nullopt;
}

}  // namespace

Roots share_join_indexes(const Roots& roots) {
  struct Probe {
    Joins joins;
    NodePtr index;
  };
  std::map<std::string, Probe> probes;
  for (const NodePtr& node : in_order(roots)) {
    const JoinPtr join = std::dynamic_pointer_cast<const JoinNode>(node);
    if (const auto branch = branch_of(join.get())) probes[probe_of(*join)].joins.at(*branch) = join;
  }
  return transform(roots, [&](const NodePtr& node, const PlanNode& original) -> NodePtr {
    const auto* join = original.as<JoinNode>();
    const std::optional<std::size_t> branch = branch_of(join);
    if (!branch) return node;
    auto& [joins, index] = probes.at(probe_of(*join));
    if (joins.at(*branch).get() != join || joins.at(1 - *branch) == nullptr) return node;
    if (index == nullptr) index = std::make_shared<SharedIndexNode>(joins, node->inputs());
    return std::make_shared<BranchNode>(index, *branch);
  });
}

}  // namespace whilst
