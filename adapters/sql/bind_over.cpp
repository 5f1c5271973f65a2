#include <fmt/core.h>

#include "adapters/sql/binder.hpp"
#include "engine/expr/functions.hpp"
#include "engine/text/wording.hpp"

namespace whilst::sql {
namespace {

/// With all that it takes from those it names. Each may name only an earlier one.
WindowSyntax in_full(WindowSyntax window, std::span<const NamedWindow> named) {
  while (window.base) {
    const Name name = *window.base;
    std::vector<std::string> names;
    const auto found = std::ranges::find_if(named, [&](const NamedWindow& each) {
      return same_name(names.emplace_back(each.name.text), name.text);
    });
    if (found == named.end())
      name.at.fail("no window " + quote(name.text) + suggest(name.text, names, "WINDOW has"));
    const WindowSyntax& base = found->window;
    if ((!window.partition_by.empty() && !base.partition_by.empty()) ||
        (!window.order_by.empty() && !base.order_by.empty()) || (window.frame && base.frame))
      name.at.fail("a window can add to " + quote(name.text) + ", but not replace a part of it");
    window = {base.base, window.partition_by.empty() ? base.partition_by : window.partition_by,
              window.order_by.empty() ? base.order_by : window.order_by,
              window.frame ? window.frame : base.frame};
    named = named.first(static_cast<std::size_t>(found - named.begin()));
  }
  return window;
}

}  // namespace

Length as_length(const Value& length, const Location& at) {
  if (length.is_null() || (length.type() != Type::duration && length.type() != Type::integer))
    at.fail("`within` must be a length of time");
  return length.type() == Type::duration ? Length(Duration(length.integer()))
                                         : Length(length.integer());
}

std::vector<SortKey> Binder::sort_keys(std::span<const SortItem> items,
                                       const Environment& environment, const Scope& scope) {
  std::vector<SortKey> keys;
  for (const SortItem& item : items) {
    keys.push_back({term(item.value, environment, scope), item.descending, item.nulls_first});
    ordered_strings_.note_order(item.value, keys.back().value.type());
  }
  return keys;
}

WindowFrame Binder::frame(const FrameSyntax& syntax, const Environment& environment) {
  const auto bound = [&](const FrameSyntax::Bound& given) -> WindowFrame::Bound {
    if (!given.distance) return std::nullopt;
    return given.distance->at.blame([&] {
      if (given.distance->kind == Expression::Kind::name &&
          environment.find_argument(given.distance->names[0].text) == nullptr)
        throw QueryError("the distance of a frame must be a constant");
      Expr distance = constant(*given.distance, environment);
      if (distance.type() == Type::string) distance = cast(distance, Type::duration);
      if (is_true(distance < -distance))
        throw QueryError("the distance of a frame cannot be negative");
      return (given.is_preceding ? -distance : distance).node().value;
    });
  };
  return {syntax.unit, bound(syntax.from), bound(syntax.to), syntax.exclusion};
}

Over Binder::over_clause(const Expression& call, const Environment& environment,
                         const Scope& scope) {
  WindowSyntax syntax = in_full(call.clauses->over.value(), scope.windows());
  Over window{.ignores_nulls = call.clauses->ignores_nulls};
  for (const Expression& key : syntax.partition_by) {
    for (const Expr& part : terms(key, environment, scope)) window.partition_by.add("", part);
  }
  if (syntax.frame) window.frame = frame(*syntax.frame, environment);

  // To `lag` and `lead` any time column stands for the start of the row, which is also their
  // default. Not so where the row may have been cut to suit an outer one.
  std::span<const SortItem> order = syntax.order_by;
  const bool has_default = is_among(call.names[0].text, std::array<std::string, 2>{"lag", "lead"});
  const bool may_be_cut =
      environment.subquery() != nullptr && environment.subquery()->builder.has_domain();
  const bool names_start =
      has_default && !order.empty() && order[0].value.kind == Expression::Kind::name &&
      !may_be_cut && scope.time_role(order[0].value.names.back().text) == TimeColumn::Role::start;
  if (names_start || (order.empty() && has_default && scope.time_kind() != TimeKind::timeless)) {
    window.order_by.push_back(
        {scope.lifetime(TimeColumn::Role::start), names_start && order[0].descending});
    order = order.subspan(names_start ? 1 : 0);
  }
  std::ranges::copy(sort_keys(order, environment, scope), std::back_inserter(window.order_by));
  return window;
}

Expr Binder::window_function(const Expression& syntax, const Environment& environment,
                             const Scope& scope) {
  const Name& callee = syntax.names[0];
  Over window = over_clause(syntax, environment, scope);
  Expression plain = syntax;
  std::erase_if(plain.args, [&](const Expression& arg) {
    if (arg.kind != Expression::Kind::option) return false;
    if (same_name(arg.names[0].text, "within")) {
      window.within = as_length(constant(arg.args[0], environment), arg.args[0].at);
    } else if (same_name(arg.names[0].text, "order_by")) {
      if (window.order_by.empty())
        window.order_by.push_back({scope.lifetime(TimeColumn::Role::start)});
      window.order_by.push_back({term(arg.args[0], environment, scope)});
    } else {
      arg.names[0].at.fail("a window function takes only `within` and `order_by` by name");
    }
    return true;
  });
  CallClauses others = *syntax.clauses;
  others.over.reset();
  others.ignores_nulls = false;
  plain.clauses = std::make_shared<const CallClauses>(others);
  if (is_among(callee.text, detail::builtin_names().aggregates) ||
      extensions_.find<Aggregate>(callee.text) != nullptr) {
    const Expr aggregate = call(plain, environment, scope);
    return syntax.at.blame([&] { return over(aggregate, window); });
  }
  if (others.distinct || others.filter || !others.order_by.empty())
    syntax.at.fail("DISTINCT, ORDER BY and FILTER go only with an aggregate");
  std::vector<Expr> args;
  for (const Expression& arg : plain.args) args.push_back(term(arg, environment, scope));
  return syntax.at.blame([&] { return window_call(callee.text, args, window); });
}

}  // namespace whilst::sql
