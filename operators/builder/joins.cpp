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
    if (any_part(predicate, is_subquery))
      throw QueryError("this kind of join takes no subquery in its condition; select it first");
    std::vector<Expr> terms = same_group(left_.stream, positions_, right_.stream, of_right_);
    terms.push_back(replace_columns(as_condition(predicate, "a join"), [&](const ExprNode& column) {
      return positions_.resolve(column);
    }));
    return conjunction(terms);
  }

  /// For a join whose every result comes from a left event, matched or not.
  void require_grouped_left() const {
    if (groups() != left_.stream.groups) refuse_ungrouped_left();
  }

  /// Those of the terms that read nothing but the two rows.
  std::vector<Expr> resolve_plain(std::vector<Expr> terms) const {
    const auto is_foreign = [&](const Expr& part) {
      return is_stand_in(part) ||
             (is_column(part) && part.node().row != left_.id && part.node().row != right_.id);
    };
    std::erase_if(terms, [&](const Expr& term) { return any_part(term, is_foreign); });
    for (Expr& term : terms)
      term = replace_columns(term, [&](const ExprNode& c) { return positions_.resolve(c); });
    return terms;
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

  const Variable& left_;
  const Variable& right_;
  RowPositions positions_;  // A key that both have is read from the left.
  RowPositions of_right_;
};

/// The user's columns and the groups' keys.
std::vector<std::size_t> without_number(const StreamState& stream) {
  return positions_from(0, stream.schema.size() + stream.group_key().size());
}

bool has_subquery(const Expr& expr) { return any_part(expr, is_subquery); }

/// The left of an until join: each event lasts for as long as it may wait.
NodePtr waiting(const NodePtr& left, const std::optional<Expr>& within, TimeKind kind) {
  if (!within) return make_forever(left);
  require_starts("WITHIN", left->time_kind());
  Arguments arguments({"WITHIN", "", 1}, {{"", *within}}, kind);
  const Time length = arguments.length(0, "length", Arguments::Sign::positive);
  return make_lasting(left, length, arguments.time_kind(), {"WITHIN"});
}

}  // namespace

NodePtr without_matches(const NodePtr& left, const SemiJoinSide& side,
                        std::vector<std::size_t> outputs) {
  return join_to_left(
      left, {side}, std::move(outputs), [](const NodePtr& events, auto sides, const auto& columns) {
        return make_join(kAntiJoin, events, sides[0].node, sides[0].predicate, columns);
      });
}

NodePtr with_matches(const NodePtr& left, std::vector<SemiJoinSide> sides,
                     std::vector<std::size_t> outputs) {
  return join_to_left(left, std::move(sides), std::move(outputs), make_semi_join);
}

std::vector<Expr> same_group(const StreamState& left, const RowPositions& of_left,
                             const StreamState& right, const RowPositions& of_right) {
  std::vector<Expr> terms;
  for (const Grouping& group : left.groups) {
    for (std::size_t i = 0; i < group.width && right.is_in(group.id); ++i) {
      const std::size_t at = of_left.offset_of(group.id) + i;
      const Type type = left.node->schema()[at].type;
      terms.push_back(
          not_distinct(column_ref(at, type), column_ref(of_right.offset_of(group.id) + i, type)));
    }
  }
  return terms;
}

void refuse_ungrouped_left() {
  throw QueryError(
      "inside group_apply, the events of a stream from outside belong to no group, so a join can "
      "give them only as part of a pair; put the group on the left");
}

Row side_by_side(const Row& left, const Row& right) {
  Row both = left;
  for (const Row::Item& item : right) both.add(item.name, item.value);
  return both;
}

Row nulls_of(const Schema& schema) {
  Row nulls;
  for (const Field& field : schema) nulls.add(field.name, Value::null_of(field.type));
  return nulls;
}

Expr reading(const Expr& expr, const Variable& variable, const Row& row) {
  return replace_columns(expr, [&](const ExprNode& column) {
    return column.row == variable.id ? row.at(column.position)
                                     : column_ref(column.position, column.type, column.row);
  });
}

Row columns_read(const Expr& expr, const Variable& variable, const Row& row) {
  ColumnSet read(variable.stream.schema.size());
  whilst::visit(expr, [&](const Expr& part) {
    if (is_column(part) && part.node().row == variable.id) read[part.node().position] = true;
  });
  Row columns;
  for (const std::size_t column : members(read))
    columns.add(variable.stream.schema[column].name, row.at(column));
  return columns;
}

Expr all_same(const Row& first, const Row& second) {
  std::vector<Expr> terms;
  for (const Row::Item& item : first)
    terms.push_back(not_distinct(item.value, second.at(terms.size())));
  return conjunction(terms);
}

UntypedStream selected(const UntypedStream& stream, const UntypedStream::Unary<Row>& items) {
  return stream.select([&](const Row& row) { return Selection{items(row)}; });
}

UntypedStream UntypedStream::join(const UntypedStream& right, const Binary<Expr>& predicate,
                                  const Binary<Row>& selector,
                                  const Binary<std::vector<Expr>>& later) const {
  const Variable l{state().to_meet_others()};
  const Variable r{right.state().to_meet_others()};
  const Sides sides(l, r);
  // A term with a subquery is asked of the pairs.
  std::vector<Expr> terms = conjuncts(as_condition(predicate(l.row(), r.row()), "a join"));
  const auto asked = std::ranges::stable_partition(terms, std::not_fn(has_subquery));
  const Expr matches = sides.resolve(conjunction({terms.begin(), asked.begin()}));
  const std::vector<Expr> bounds =
      later ? sides.resolve_plain(later(l.row(), r.row())) : std::vector<Expr>();
  const auto join = [&](std::span<const std::size_t> outputs) {
    return make_pairs(l.stream.node, r.stream.node, matches, bounds, outputs);
  };
  if (asked.empty()) return UntypedStream(sides.select(join, selector(l.row(), r.row())));

  const auto of_left = [&](const Row& row) { return row.slice(0, schema().size()); };
  const auto of_right = [&](const Row& row) {
    return row.slice(schema().size(), right.schema().size());
  };
  const UntypedStream pairs =
      UntypedStream(sides.select(join, side_by_side(l.row(), r.row()))).where([&](const Row& row) {
        return reading(reading(conjunction(asked), l, of_left(row)), r, of_right(row));
      });
  return selected(pairs, [&](const Row& row) { return selector(of_left(row), of_right(row)); });
}

UntypedStream UntypedStream::cut_by(Cut cut, const UntypedStream& right,
                                    const Binary<Expr>& predicate) const {
  // A clip join is about starts, so there totals keep theirs.
  const Variable l{cut == Cut::clip ? state() : state().to_meet_others()};
  const Variable r{cut == Cut::clip ? right.state() : right.state().to_meet_others()};
  const Expr matches = predicate(l.row(), r.row());
  if (cut != Cut::clip && has_subquery(matches)) {
    // Events that agree in the columns that are read have their matches at the same times.
    const auto read = [&](const Row& row) { return columns_read(matches, l, row); };
    const UntypedStream matched =
        join(right, predicate, [&](const Row& row, const Row& /*other*/) { return read(row); });
    return cut_by(cut, matched,
                  [&](const Row& row, const Row& other) { return all_same(read(row), other); });
  }
  const Sides sides(l, r);
  sides.require_grouped_left();
  const SemiJoinSide side{r.stream.node, sides.resolve(matches)};
  const std::vector<std::size_t> outputs = without_number(l.stream);
  const auto parts = [&] {
    if (cut == Cut::semi) return with_matches(l.stream.node, {side}, outputs);
    if (cut == Cut::anti) return without_matches(l.stream.node, side, outputs);
    for (const Variable* each : {&l, &r}) each->stream.refuse_in_domain("CLIP JOIN");
    return make_join(kClipJoin, l.stream.node, side.node, side.predicate, outputs);
  };
  return UntypedStream(StreamState(parts(), l.stream.groups));
}

UntypedStream UntypedStream::until_join(const UntypedStream& right, const Binary<Expr>& predicate,
                                        const Binary<Row>& selector,
                                        const std::optional<Expr>& within,
                                        const Unary<Row>& order_by) const {
  const Variable l{state()};
  const Variable r{right.state()};
  const Sides sides(l, r);
  sides.require_grouped_left();
  for (const Variable* each : {&l, &r}) each->stream.refuse_in_domain("UNTIL JOIN");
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
