#pragma once

#include <array>

#include "engine/plan/plan_node.hpp"
#include "operators/common/keyed_rows.hpp"

namespace whilst {

inline constexpr Port kLeft = 0;
inline constexpr Port kRight = 1;
/// In saved state.
inline constexpr std::array kSideNames = {"left", "right"};

/// What a join operator does with the columns of its inputs.
struct JoinLayout {
  std::array<KeyedRows::Layout, 2> sides;
  /// These two count through the left's stored columns, and then the right's.
  Expr residual;
  std::vector<std::size_t> outputs;
  /// Of the outputs.
  std::vector<Type> types{};
};

/// One sort of join. Each is defined beside its operator.
struct JoinKind {
  enum class Gives : std::uint8_t {
    parts_of_left,
    pairs,
    left_and_partner,  ///< Each left event, with the columns of one right event or of none.
  };

  std::string_view name;
  Gives gives;
  Order order;
  /// Whether it holds each event for as long as that is live.
  bool holds_live_events;
  std::unique_ptr<Operator> (*make_operator)(JoinLayout layout, const OperatorContext& context);
};

/// One event for each pair that matches and overlaps, for the overlap.
extern const JoinKind kInnerJoin;
/// Each maximal part of a left event during which no matching right event is live.
extern const JoinKind kAntiJoin;
/// Each left event, cut at the first matching right start after its own.
extern const JoinKind kClipJoin;
/// The same for the first at or after its own, which leaves it one tick.
extern const JoinKind kUntilJoin;
/// For the optimizer: the first two, of whole points with `latest` of the right side by its key.
extern const JoinKind kLatestJoin;
extern const JoinKind kLatestAntiJoin;

/// Two events match if their key columns are equal and the residual is true of them.
class JoinNode : public PlanNode {
 public:
  /// Positions count through the left's columns, and then the right's.
  struct Spec {
    std::array<std::vector<std::size_t>, 2> keys;
    /// For each column of the key, whether a null equals a null.
    std::vector<bool> nulls_match;
    Expr residual;
    /// They ascend, unless the join gives pairs.
    std::vector<std::size_t> outputs;
    /// What chooses a partner among right events with equal starts.
    std::vector<std::size_t> ties;
  };

  JoinNode(const JoinKind& kind, const NodePtr& left, const NodePtr& right, Spec spec);

  const JoinKind& join_kind() const { return *kind_; }
  const Spec& spec() const { return spec_; }
  /// The equalities of the keys, and the residual.
  Expr predicate() const;
  JoinLayout layout() const;

  std::string_view kind() const override { return kind_->name; }
  /// In SQL. It is part of the meaning.
  std::string condition() const;
  std::string detail() const override { return condition(); }
  std::string signature() const override;
  std::string meaning() const override;
  Needs needs(Port port) const override;
  Properties gives(std::span<const Properties> inputs) const override;
  bool waits_for_ctis() const override { return true; }
  Partitioning partitioning() const override;
  bool has_cti_by_key() const override { return kind_->gives == JoinKind::Gives::left_and_partner; }
  bool can_fail() const override { return spec_.residual.node().can_fail; }
  bool is_repeatable() const override { return is_pure(spec_.residual); }
  Span reach(Port port, Span span) const override {
    return port == kRight && !kind_->holds_live_events ? Span() : span;
  }
  bool reacts_to_absence(Port port, const Properties& /*input*/) const override {
    return port == kRight && !gives_pairs();
  }
  std::string_view memory_advice() const override;
  std::size_t filterable_as(std::size_t column) const override;
  std::optional<Warning> warning(std::span<const Properties> inputs) const override;
  std::vector<ColumnSet> reads(const ColumnSet& wanted) const override;
  Rebuilt rebuild(const ColumnSet& wanted, std::span<const Rebuilt> inputs) const override;
  std::unique_ptr<Operator> make_operator(const OperatorContext& context) const override;

 private:
  std::size_t left_width() const { return inputs()[kLeft]->schema().size(); }
  bool gives_pairs() const { return kind_->gives == JoinKind::Gives::pairs; }
  /// As positions in that side's own columns.
  std::vector<std::size_t> on_side(Port side, std::vector<std::size_t> columns) const;
  /// They matter only if some of the partner's columns are wanted.
  std::vector<std::size_t> ties_for(const ColumnSet& wanted) const;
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
                  const Expr& predicate, std::span<const std::size_t> outputs,
                  std::span<const std::size_t> ties = {});

/// Gives the left's columns. Those at `key` must equal all of the right's, and a null equals a
/// null.
NodePtr make_join_on_key(const JoinKind& kind, const NodePtr& left, std::vector<std::size_t> key,
                         const NodePtr& right);

/// SQL's `a IS NOT DISTINCT FROM b`, which becomes a key as `a = b` does.
Expr not_distinct(const Expr& a, const Expr& b);

}  // namespace whilst
