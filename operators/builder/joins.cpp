#include "operators/builder/joins.hpp"

#include <algorithm>
#include <whilst/stream.hpp>

#include "engine/expr/functions.hpp"
#include "operators/common/arguments.hpp"
#include "operators/join/join_node.hpp"
#include "operators/join/semi_join.hpp"
#include "operators/rows/retime.hpp"

namespace whilst::detail {

namespace {

/// Two streams' nodes side by side. Inside a `group_apply`, only events of one group meet.
class Sides {
 public:
  Sides(const Variable& left, const Variable& right) : left_(left), right_(right) {
    positions_.place(right, right_offset());
    of_right_ = positions_;
    positions_.place(left, 0);
  }

  std::size_t right_offset() const { return left_.stream.node->schema().size(); }

  Expr resolve(const Expr& predicate) const {
    refuse_stand_ins(predicate, "in a join's condition");
    std::vector<Expr> terms = same_group();
    terms.push_back(replace_columns(as_condition(predicate, "a join"), [&](const ExprNode& column) {
      return positions_.resolve(column);
    }));
    return conjunction(terms);
  }

  /// For a join whose every result comes from a left event, matched or not.
  void require_grouped_left() const {
    if (groups() == left_.stream.groups) return;
    throw QueryError(
        "inside group_apply, the events of a stream from outside belong to no group, so a join can "
        "give them only as part of a pair; put the group on the left");
  }

  /// Joins them, and gives `items` of each result.
  StreamState select(const std::function<NodePtr(std::span<const std::size_t>)>& join,
                     const Row& items) const {
    std::vector<std::size_t> outputs = positions_from(0, left_.stream.schema.size());
    const auto add = [&](std::size_t first, std::size_t count) {
      std::ranges::copy(positions_from(first, count), std::back_inserter(outputs));
    };
    add(right_offset(), right_.stream.schema.size());
    for (const Grouping& group : groups()) add(positions_.offset_of(group.id), group.width);
    RowScope pairs({StreamState(join(outputs), groups()), left_.id});
    pairs.alias(right_.id, left_.stream.schema.size());
    return pairs.project(items);
  }

 private:
  std::vector<Grouping> groups() const {
    std::vector<Grouping> all;
    std::ranges::set_union(left_.stream.groups, right_.stream.groups, std::back_inserter(all), {},
                           &Grouping::id, &Grouping::id);
    return all;
  }

  std::vector<Expr> same_group() const {
    std::vector<Expr> terms;
    for (const Grouping& group : left_.stream.groups) {
      for (std::size_t i = 0; i < group.width && right_.stream.is_in(group.id); ++i) {
        const std::size_t at = positions_.offset_of(group.id) + i;
        const Type type = left_.stream.node->schema()[at].type;
        terms.push_back(not_distinct(column_ref(at, type),
                                     column_ref(of_right_.offset_of(group.id) + i, type)));
      }
    }
    return terms;
  }

  const Variable& left_;
  const Variable& right_;
  RowPositions positions_;  // A key that both have is read from the left.
  RowPositions of_right_;
};

/// The user's columns and the groups' keys.
std::vector<std::size_t> without_number(const StreamState& stream) {
  return positions_from(0, stream.schema.size() + stream.group_key().size());
}

Expr left_join_predicate(const Variable& left, const Partner& partner) {
  const Sides sides(left, partner.variable);
  sides.require_grouped_left();
  return sides.resolve(partner.predicate);
}

StreamState parts_of_left(const JoinKind& kind, const Variable& left, const Partner& partner) {
  return StreamState(make_join(kind, left.stream.node, partner.variable.stream.node,
                               left_join_predicate(left, partner), without_number(left.stream)),
                     left.stream.groups);
}

/// The left of an until join: each event lasts for as long as it may wait.
NodePtr waiting(const NodePtr& left, const std::optional<Expr>& within, TimeKind kind) {
  if (!within) return make_forever(left);
  require_starts("WITHIN", left->time_kind());
  Arguments arguments({"WITHIN", "", 1}, {{"", *within}}, kind);
  const Time length = arguments.length(0, "length", Arguments::Sign::positive);
  return make_lasting(left, length, arguments.time_kind(), {"WITHIN"});
}

}  // namespace

StreamState without_matches(const Variable& left, const Partner& partner) {
  return parts_of_left(kAntiJoin, left, partner);
}

StreamState with_matches(const Variable& left, std::span<const Partner> partners) {
  std::vector<SemiJoinSide> sides;
  for (const Partner& partner : partners) {
    sides.push_back({partner.variable.stream.node, left_join_predicate(left, partner)});
  }
  return StreamState(make_semi_join(left.stream.node, sides, without_number(left.stream)),
                     left.stream.groups);
}

UntypedStream UntypedStream::join(const UntypedStream& right, const Binary<Expr>& predicate,
                                  const Binary<Row>& selector) const {
  const Variable l{state().to_meet_others()};
  const Variable r{right.state().to_meet_others()};
  const Sides sides(l, r);
  const Expr matches = sides.resolve(predicate(l.row(), r.row()));
  const auto join = [&](std::span<const std::size_t> outputs) {
    return make_join(kInnerJoin, l.stream.node, r.stream.node, matches, outputs);
  };
  return UntypedStream(sides.select(join, selector(l.row(), r.row())));
}

UntypedStream UntypedStream::cut_by(Cut cut, const UntypedStream& right,
                                    const Binary<Expr>& predicate) const {
  // A clip join is about starts, so there totals keep theirs.
  const Variable l{cut == Cut::clip ? state() : state().to_meet_others()};
  const Variable r{cut == Cut::clip ? right.state() : right.state().to_meet_others()};
  const Partner partner{r, predicate(l.row(), r.row())};
  if (cut == Cut::semi) return UntypedStream(with_matches(l, {&partner, 1}));
  return UntypedStream(parts_of_left(cut == Cut::anti ? kAntiJoin : kClipJoin, l, partner));
}

UntypedStream UntypedStream::until_join(const UntypedStream& right, const Binary<Expr>& predicate,
                                        const Binary<Row>& selector,
                                        const std::optional<Expr>& within,
                                        const Unary<Row>& order_by) const {
  const Variable l{state()};
  const Variable r{right.state()};
  const Sides sides(l, r);
  sides.require_grouped_left();
  require_starts("UNTIL JOIN", right.time_kind());
  const Expr matches = sides.resolve(predicate(l.row(), r.row()));

  RowScope partners(r);
  std::vector<std::size_t> ties = partners.ties(values_of(order_by(r.row())));
  for (std::size_t& column : ties) column += sides.right_offset();
  const TimeKind kind = common_time_kind(std::array{l.stream.node, r.stream.node});
  const auto join = [&](std::span<const std::size_t> outputs) {
    // This join gives its columns in ascending order, so with the groups' keys among the left's.

    ColumnSet given(sides.right_offset() + r.stream.schema.size());
    mark(outputs, given);
    const NodePtr joined = make_join(kUntilJoin, waiting(l.stream.node, within, kind),
                                     make_lasting(partners.node(), 1, kind, {"UNTIL JOIN"}),
                                     matches, members(given), ties);
    return select_columns(joined, moved(outputs, packed_positions(given)));
  };
  return UntypedStream(sides.select(join, selector(l.row(), r.row())));
}

}  // namespace whilst::detail
