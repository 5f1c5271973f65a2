#pragma once

#include <array>

#include "engine/plan/plan_node.hpp"

namespace whilst {

inline constexpr Port kLeft = 0;
inline constexpr Port kRight = 1;

/// What a join operator does with the columns of its inputs.
struct JoinLayout {
  struct Side {
    std::vector<std::size_t> key;
    /// The columns to keep with each event.
    std::vector<std::size_t> stored;
  };

  std::array<Side, 2> sides;
  /// These two count through the left's stored columns, and then the right's.
  Expr residual;
  std::vector<std::size_t> outputs;
};

/// One sort of join. Each is defined beside its operator.
struct JoinKind {
  std::string_view name;
  /// Whether a result is a pair, with both sides' columns. If not, it is a part of a left event.
  bool gives_pairs;
  Order order;
  std::unique_ptr<Operator> (*make_operator)(JoinLayout layout, const OperatorContext& context);
};

/// One event for each pair that matches and overlaps, for the overlap.
extern const JoinKind kInnerJoin;
/// Each maximal part of a left event during which no matching right event is live.
extern const JoinKind kAntiJoin;

/// Two events match if their key columns are equal and the residual is true of them.
class JoinNode : public PlanNode {
 public:
  /// Positions count through the left's columns, and then the right's.
  struct Spec {
    std::array<std::vector<std::size_t>, 2> keys;
    Expr residual;
    std::vector<std::size_t> outputs;
  };

  JoinNode(const JoinKind& kind, const NodePtr& left, const NodePtr& right, Spec spec);

  const JoinKind& join_kind() const { return *kind_; }
  const Spec& spec() const { return spec_; }
  /// The equalities of the keys, and the residual.
  Expr predicate() const;

  std::string_view kind() const override { return kind_->name; }
  std::string detail() const override;
  std::string signature() const override;
  Properties needs(Port port) const override;
  Properties gives(std::span<const Properties> inputs) const override;
  bool waits_for_ctis() const override { return true; }
  bool can_fail() const override { return spec_.residual.node().can_fail; }
  std::vector<ColumnSet> reads(const ColumnSet& wanted) const override;
  Rebuilt rebuild(const ColumnSet& wanted, std::span<const Rebuilt> inputs) const override;
  std::unique_ptr<Operator> make_operator(const OperatorContext& context) const override;

 private:
  std::size_t left_width() const { return inputs()[kLeft]->schema().size(); }
  /// As positions in that side's own columns.
  std::vector<std::size_t> key_of(Port side) const;
  ColumnSet stored_columns(const ColumnSet& wanted) const;
  std::vector<ColumnSet> by_side(const ColumnSet& both) const;

  const JoinKind* kind_;
  Spec spec_;
};

/// Which sides of a join an expression reads.
enum class Reads : std::uint8_t { neither, left, right, both };
Reads sides_read(const Expr& expr, std::size_t left_width);

/// An expression that reads only the right side, over the right side's own columns.
Expr on_right_side(const Expr& expr, std::size_t left_width);

/// A join on any predicate. Each equality between the sides becomes a key, and what it compares is
/// computed ahead of the join unless it is a plain column. Positions are as in JoinNode::Spec.
NodePtr make_join(const JoinKind& kind, const NodePtr& left, const NodePtr& right,
                  const Expr& predicate, std::span<const std::size_t> outputs);

}  // namespace whilst
