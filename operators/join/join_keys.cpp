// Finds the hash keys in a join's predicate.

#include <algorithm>
#include <optional>

#include "operators/basic/project.hpp"
#include "operators/join/join_node.hpp"

namespace whilst {
namespace {

/// One side of a join, with any columns that its key adds.
class KeyedSide {
 public:
  explicit KeyedSide(NodePtr input)
      : input_(std::move(input)), items_(columns_of(input_->schema())) {}

  void add_key(const Expr& value) {
    key_.push_back(is_column(value) ? value.node().position : items_.size());
    if (!is_column(value)) items_.add("key" + std::to_string(key_.size()), value);
  }

  std::size_t width() const { return items_.size(); }

  std::vector<std::size_t> key(std::size_t offset) const {
    std::vector<std::size_t> positions = key_;
    for (std::size_t& position : positions) position += offset;
    return positions;
  }

  NodePtr node() const {
    return width() == input_->schema().size() ? input_ : make_project(input_, items_);
  }

 private:
  NodePtr input_;
  Row items_;
  std::vector<std::size_t> key_;
};

/// The left's and the right's half of the term, if it is an equality between the sides.
std::optional<std::array<Expr, 2>> as_key(const Expr& term, std::size_t left_width) {
  const bool null_safe =
      is_call_of(term, "NOT") && is_call_of(term.node().args[0], "IS DISTINCT FROM");
  if (!null_safe && !is_call_of(term, "=")) return std::nullopt;
  const std::vector<Expr>& operands = (null_safe ? term.node().args[0] : term).node().args;
  std::array halves{operands[0], operands[1]};
  if (sides_read(halves[0], left_width) == Reads::right) std::swap(halves[0], halves[1]);
  const bool between_sides = sides_read(halves[0], left_width) == Reads::left &&
                             sides_read(halves[1], left_width) == Reads::right;
  return between_sides ? std::optional(halves) : std::nullopt;
}

/// A key that can fail is computed only for the rows that pass the safe terms on their own side.
/// The others cannot match anyway.
Expr guarded_key(const Expr& key, std::span<const Expr> terms, std::size_t left_width) {
  if (!key.node().can_fail) return key;
  std::vector<Expr> guards;
  std::ranges::copy_if(terms, std::back_inserter(guards), [&](const Expr& term) {
    return !term.node().can_fail && sides_read(term, left_width) == sides_read(key, left_width);
  });
  return guards.empty() ? key : call("CASE", {conjunction(guards), key});
}

}  // namespace

Reads sides_read(const Expr& expr, std::size_t left_width) {
  bool left = false;
  bool right = false;
  whilst::visit(expr, [&](const Expr& part) {
    if (is_column(part)) (part.node().position < left_width ? left : right) = true;
  });
  if (left) return right ? Reads::both : Reads::left;
  return right ? Reads::right : Reads::neither;
}

Expr on_right_side(const Expr& expr, std::size_t left_width) {
  return replace_columns(expr, [=](const ExprNode& column) {
    return column_ref(column.position - left_width, column.type);
  });
}

Expr not_distinct(const Expr& a, const Expr& b) { return !call("IS DISTINCT FROM", {a, b}); }

NodePtr make_join(const JoinKind& kind, const NodePtr& left, const NodePtr& right,
                  const Expr& predicate, std::span<const std::size_t> outputs,
                  std::span<const std::size_t> ties) {
  const std::size_t left_width = left->schema().size();
  KeyedSide keyed_left(left);
  KeyedSide keyed_right(right);
  std::vector<bool> nulls_match;
  std::vector<Expr> residual;
  const std::vector<Expr> terms = conjuncts(predicate);
  for (const Expr& term : terms) {
    if (const auto halves = as_key(term, left_width)) {
      nulls_match.push_back(!is_call_of(term, "="));
      keyed_left.add_key(guarded_key((*halves)[kLeft], terms, left_width));
      keyed_right.add_key(
          on_right_side(guarded_key((*halves)[kRight], terms, left_width), left_width));
    } else {
      residual.push_back(term);
    }
  }

  // The left's computed keys push the right's columns along.
  std::vector<std::size_t> positions(left_width + right->schema().size());
  for (std::size_t i = 0; i < positions.size(); ++i) {
    positions[i] = i < left_width ? i : i - left_width + keyed_left.width();
  }
  JoinNode::Spec spec{{keyed_left.key(0), keyed_right.key(keyed_left.width())},
                      nulls_match,
                      move_columns(conjunction(residual), positions),
                      moved(outputs, positions),
                      moved(ties, positions)};
  return std::make_shared<JoinNode>(kind, keyed_left.node(), keyed_right.node(), std::move(spec));
}

}  // namespace whilst
