#include "operators/join/semi_join.hpp"

#include "operators/basic/project.hpp"
#include "operators/join/join_node.hpp"

namespace whilst {

namespace {

/// The left without the rows whose keys fail. They have no gaps, and would pass for matched.
NodePtr without_bad_keys(const NodePtr& left, const SemiJoinSide& side) {
  if (!side.predicate.node().can_fail) return left;
  const NodePtr keyed = make_join(kAntiJoin, left, side.node, side.predicate, {})->inputs()[kLeft];
  return make_project(keyed, columns_of(left->schema()));
}

}  // namespace

NodePtr make_semi_join(NodePtr left, std::span<const SemiJoinSide> sides,
                       std::vector<std::size_t> outputs) {
  const std::size_t width = left->schema().size();
  ColumnSet read(width);
  for (const SemiJoinSide& side : sides) {
    left = without_bad_keys(left, side);
    read.resize(width + side.node->schema().size());
    mark_columns(side.predicate, read);
    read.resize(width);
  }
  NodePtr gaps = left;
  for (const SemiJoinSide& side : sides) {
    gaps = make_join(kAntiJoin, gaps, side.node, side.predicate, members(ColumnSet(width, true)));
  }

  // Events that agree in the columns that are read have their gaps at the same times.
  JoinNode::Spec spec{{members(read), members(read)}, {}, true, std::move(outputs), {}};
  for (std::size_t& column : spec.keys[kRight]) column += width;
  spec.nulls_match.assign(spec.keys[kLeft].size(), true);
  return std::make_shared<JoinNode>(kAntiJoin, left, gaps, std::move(spec));
}

}  // namespace whilst
