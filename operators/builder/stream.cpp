#include <algorithm>
#include <whilst/stream.hpp>

#include "engine/expr/functions.hpp"
#include "operators/basic/filter.hpp"
#include "operators/basic/project.hpp"
#include "operators/basic/union.hpp"
#include "operators/builder/variable.hpp"
#include "operators/join/join_node.hpp"

namespace whilst::detail {

/// The terms of a `where` that read an enclosing lambda's row. They wait for `is_empty`, and then
/// become the predicate of an anti join.
struct Correlation {
  RowId row;
  std::vector<Expr> terms;
};

namespace {

NodePtr join_of(const JoinKind& kind, const Variable& left, const Variable& right,
                const Expr& predicate) {
  const std::size_t width =
      left.node->schema().size() + (kind.gives_pairs ? right.node->schema().size() : 0);
  return make_join(kind, left.node, right.node,
                   resolve(as_condition(predicate, "a join"), {left, right}),
                   members(ColumnSet(width, true)));
}

/// The terms that cannot fail go first, in a filter of their own. So they guard the others in
/// whatever order they were written, and the optimizer is free to move them.
NodePtr filter_of(const Variable& variable, std::vector<Expr> terms) {
  const auto failing =
      std::ranges::stable_partition(terms, [](const Expr& term) { return !term.node().can_fail; });
  const std::span safe(terms.begin(), failing.begin());
  const Row parts{{"safe", conjunction(safe)}, {"failing", conjunction(failing)}};
  const auto [source, predicates] = resolve_over(variable.node, parts, {variable});
  const NodePtr filtered = make_filter(make_filter(source, predicates.at(0)), predicates.at(1));
  return source == variable.node ? filtered
                                 : make_project(filtered, columns_of(variable.node->schema()));
}

NodePtr project_of(const NodePtr& input, const Row& items,
                   std::initializer_list<Variable> variables) {
  auto [source, resolved] = resolve_over(input, items, variables);
  return make_project(source, std::move(resolved));
}

}  // namespace

const Schema& UntypedStream::schema() const { return node_->schema(); }

TimeKind UntypedStream::time_kind() const { return node_->time_kind(); }

const NodePtr& UntypedStream::node() const {
  if (correlation_ == nullptr) return node_;
  throw QueryError(
      "a stream whose where() reads an enclosing lambda's row can only go on to where() or "
      "is_empty()");
}

UntypedStream UntypedStream::where(const Unary<Expr>& predicate) const {
  Correlation outer = correlation_ ? *correlation_ : Correlation{new_row_id(), {}};
  Variable own{node_, outer.row};
  std::vector<Expr> local;
  std::vector<Expr> emptiness;
  for (const Expr& term : conjuncts(as_condition(predicate(own.row()), "a filter"))) {
    if (is_call_of(term, kIsEmpty)) {
      emptiness.push_back(term);
    } else if (reads_other_rows(term, own.id) && !asks_if_empty(term)) {
      outer.terms.push_back(term);
    } else {
      local.push_back(term);
    }
  }
  own.node = filter_of(own, std::move(local));
  for (const Expr& term : emptiness) {
    const auto& other = *static_cast<const Variable*>(term.node().function->attachment.get());
    own.node = join_of(kAntiJoin, own, other, term.node().args[0]);
  }
  UntypedStream result(own.node);
  if (!outer.terms.empty()) result.correlation_ = std::make_shared<Correlation>(std::move(outer));
  return result;
}

Expr UntypedStream::is_empty() const {
  const Correlation outer = correlation_ ? *correlation_ : Correlation{new_row_id(), {}};
  return make_call(Function{.name = kIsEmpty,
                            .result = Type::boolean,
                            .pure = false,
                            .attachment = std::make_shared<Variable>(Variable{node_, outer.row})},
                   {conjunction(outer.terms)});
}

UntypedStream UntypedStream::select(const Unary<Row>& selector) const {
  const Variable own{node()};
  return UntypedStream(project_of(own.node, selector(own.row()), {own}));
}

UntypedStream UntypedStream::join(const UntypedStream& right, const Binary<Expr>& predicate,
                                  const Binary<Row>& selector) const {
  const Variable l{node()};
  const Variable r{right.node()};
  const NodePtr pairs = join_of(kInnerJoin, l, r, predicate(l.row(), r.row()));
  return UntypedStream(project_of(pairs, selector(l.row(), r.row()), {l, r}));
}

UntypedStream UntypedStream::anti_join(const UntypedStream& right,
                                       const Binary<Expr>& predicate) const {
  const Variable l{node()};
  const Variable r{right.node()};
  return UntypedStream(join_of(kAntiJoin, l, r, predicate(l.row(), r.row())));
}

UntypedStream UntypedStream::union_all(const UntypedStream& other) const {
  return UntypedStream(make_union(std::array{node(), other.node()}));
}

}  // namespace whilst::detail
