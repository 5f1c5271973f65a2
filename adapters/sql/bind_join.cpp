#include <whilst/macros.hpp>

#include "adapters/sql/binder.hpp"
#include "engine/expr/functions.hpp"

namespace whilst::sql {

namespace {

using detail::nulls_of;
using detail::side_by_side;

Expr equal_columns(std::span<const Name> names, const Scope& left, const Scope& right) {
  std::vector<Expr> terms;
  for (const Name& name : names) {
    const Expr of_left = left.column(name);
    terms.push_back(name.at.blame([&] { return of_left == right.column(name); }));
  }
  return conjunction(terms);
}

/// Makes the row of an outer join, as `Layout::joined` lays it out.
struct OuterRow {
  const Layout& left;
  const Layout& right;
  const Join& join;

  Row operator()(const Row& l, const Row& r) const {
    Row both = side_by_side(l, r);
    if (!join.keeps_right()) return both;
    for (const Name& name : join.using_columns) {
      both.add(name.text, call("coalesce", {Scope(left, l, nullptr).column(name),
                                            Scope(right, r, nullptr).column(name)}));
    }
    return both;
  }
};

template <class Predicate>
Stream<> outer_join(const Stream<>& left, const Stream<>& right, const Predicate& predicate,
                    const OuterRow& both) {
  const auto left_alone = [&](const Row& l) { return both(l, nulls_of(right.schema())); };
  const auto right_alone = [&](const Row& r) { return both(nulls_of(left.schema()), r); };
  if (both.join.kind == Join::Kind::left_outer)
    return left_outer_join(left, right, predicate, left_alone, both);
  if (both.join.kind == Join::Kind::right_outer)
    return right_outer_join(left, right, predicate, right_alone, both);
  return full_outer_join(left, right, predicate, left_alone, right_alone, both);
}

/// The join, with USING for the names that both sides have.
Join as_using(Join natural, const Layout& left, const Layout& right) {
  for (const Layout::NamedColumn& column : left.visible) {
    const auto is_same = [&](const Layout::NamedColumn& other) {
      return column.in_star && other.in_star && same_name(column.name, other.name);
    };
    if (std::ranges::any_of(right.visible, is_same))
      natural.using_columns.push_back({column.name, natural.at});
  }
  return natural;
}

bool is_plain_arithmetic(const Expression& syntax) {
  return syntax.query == nullptr && syntax.clauses == nullptr &&
         std::ranges::all_of(syntax.args, is_plain_arithmetic);
}

}  // namespace

std::vector<Expr> Binder::inequalities(const Expression* where, const Environment& environment,
                                       const Scope& scope) {
  std::vector<Expr> found;
  if (where == nullptr || scope.time_kind() == TimeKind::timeless) return found;
  if (where->is_operation("AND")) {
    for (const Expression& term : where->args)
      std::ranges::copy(inequalities(&term, environment, scope), std::back_inserter(found));
  }
  const auto is_it = [&](const char* name) { return where->is_operation(name); };
  const auto is_sum = [](const Expression& side) {
    return side.is_operation("+") || side.is_operation("-");
  };
  const bool may_bound = std::ranges::any_of(std::array{"<", "<=", ">", ">="}, is_it) ||
                         (is_it("=") && std::ranges::any_of(where->args, is_sum));
  if (!may_bound || !is_plain_arithmetic(*where)) return found;
  try {
    return {value(*where, environment, scope)};
  } catch (const QueryError&) {
    // It reads a later source, or WHERE will report it.
    return found;
  }
}

Binder::From Binder::join(From left, const Join& syntax, const Expression* where,
                          const Environment& environment) {
  if (syntax.kind == Join::Kind::apply || syntax.kind == Join::Kind::outer_apply) {
    left.stream = ready_for(&syntax, left.stream, environment);
    return apply(left, syntax, environment);
  }
  From right =
      timed_source(syntax.right, syntax.kind == Join::Kind::inner ? where : nullptr, environment);
  left.stream = ready_for(&syntax, left.stream, environment, &right.stream);
  if (syntax.keeps_right())
    right.stream = ready_for(nullptr, right.stream, environment, &left.stream);
  if (!syntax.is_natural) return join_sides(left, right, syntax, where, environment);
  return join_sides(left, right, as_using(syntax, left.layout, right.layout), where, environment);
}

Binder::From Binder::join_sides(const From& left, const From& right, const Join& syntax,
                                const Expression* where, const Environment& environment) {
  const Layout layout = left.layout.joined(right.layout, syntax);
  const Predicate predicate = [&](const Row& l, const Row& r) {
    const Row both = side_by_side(l, r);
    if (syntax.on)
      return condition(*syntax.on, "ON", environment,
                       Scope(layout, both, environment.outer_scope()));
    return equal_columns(syntax.using_columns, Scope(left.layout, l, nullptr),
                         Scope(right.layout, r, nullptr));
  };
  const auto later = [&](const Row& l, const Row& r) {
    const Row both = side_by_side(l, r);
    const bool are_events =
        std::min(left.stream.time_kind(), right.stream.time_kind()) != TimeKind::timeless;
    return inequalities(are_events ? where : nullptr, environment, Scope(layout, both, nullptr));
  };
  const auto left_only = [&](std::string_view join_name, Stream<> stream) {
    From result{std::move(stream), left.layout};
    for (const Layout::Table& table : std::span(layout.tables).subspan(left.layout.tables.size()))
      result.layout.tables.emplace_back(table).dropped_by = join_name;
    return result;
  };
  if (syntax.is_asof) {
    const Stream<> stream = asof_join(left, right, syntax, environment, predicate);
    if (syntax.kind == Join::Kind::anti) return left_only("ANTI JOIN", stream);
    return syntax.kind == Join::Kind::semi ? left_only("SEMI JOIN", stream) : From{stream, layout};
  }
  switch (syntax.kind) {
    case Join::Kind::inner:
      return {Stream<>(left.stream.untyped().join(right.stream.untyped(), predicate, side_by_side,
                                                  later)),
              layout};
    case Join::Kind::anti:
      return left_only("ANTI JOIN", left.stream.anti_join(right.stream, predicate));
    case Join::Kind::semi:
      return left_only("SEMI JOIN", left.stream.semi_join(right.stream, predicate));
    case Join::Kind::clip:
      return left_only("CLIP JOIN", left.stream.clip_join(right.stream, predicate));
    case Join::Kind::until:
      return {until_join(left, right, syntax, environment, predicate), layout};
    default:
      return {outer_join(left.stream, right.stream, predicate, {left.layout, right.layout, syntax}),
              layout};
  }
}

Binder::From Binder::apply(const From& left, const Join& syntax, const Environment& environment) {
  const Expression& json = syntax.right.stream;
  const auto of_row = [&](const Row& row) {
    return Row{{"", value(json, environment, Scope(left.layout, row, environment.outer_scope()))}};
  };
  const Stream<> stream(json.at.blame([&] {
    return left.stream.untyped().explode(of_row, syntax.kind == Join::Kind::outer_apply);
  }));
  const std::vector<Name>& names = syntax.right.column_names;
  Layout::Table added{"", {stream}};
  for (const Name& name : names)
    added.columns.push_back({name.text, &name == &names.back() ? 1U : 0U});
  return {stream, left.layout.joined({{added}, added.columns, 2}, syntax)};
}

Stream<> Binder::asof_join(const From& left, const From& right, const Join& syntax,
                           const Environment& environment, const Predicate& predicate) {
  using enum Join::Kind;
  AsOf options{
      .keeps_left = syntax.kind == left_outer || syntax.kind == full_outer || syntax.kind == anti,
      .keeps_right = syntax.keeps_right()};
  if (syntax.within) options.within = constant(*syntax.within, environment);
  const auto join = [&](const Stream<>& other, const detail::UntypedStream::Binary<Row>& selector) {
    return Stream<>(left.stream.untyped().asof_join(other.untyped(), predicate, selector, options,
                                                    !syntax.using_columns.empty()));
  };
  if (syntax.kind == semi)
    return join(right.stream, [](const Row& l, const Row& /*r*/) { return l; });
  if (syntax.kind != anti) return join(right.stream, OuterRow{left.layout, right.layout, syntax});
  const auto marked = [](const Row& r) { return side_by_side(r, {{"matched", true}}); };
  return join(right.stream.select(marked), side_by_side)
      .where([](const Row& row) { return whilst::call("IS NULL", {row.at(row.size() - 1)}); })
      .select([&](const Row& row) { return row.slice(0, left.layout.width); });
}

Stream<> Binder::until_join(const From& left, const From& right, const Join& syntax,
                            const Environment& environment, const Predicate& predicate) {
  std::optional<Expr> within;
  if (syntax.within) within = constant(*syntax.within, environment);
  const auto order_by = [&](const Row& r) {
    return arguments(syntax.order_by, environment, Scope(right.layout, r, nullptr));
  };
  return Stream<>(left.stream.untyped().until_join(right.stream.untyped(), predicate, side_by_side,
                                                   within, order_by));
}

}  // namespace whilst::sql
