// MATCH_RECOGNIZE, and the calls that have a meaning only there.

#include <fmt/core.h>

#include "adapters/sql/binder.hpp"
#include "engine/expr/node.hpp"
#include "engine/text/wording.hpp"

namespace whilst::sql {
namespace {

bool has_value(const Row& row, const Expr& value) {
  return std::ranges::any_of(
      row, [&](const Row::Item& item) { return signature(item.value) == signature(value); });
}

}  // namespace

Relation Binder::matches(const MatchSyntax& syntax, const Environment& environment) {
  const From input = source(syntax.input, environment);
  const Relation& events = input.layout.tables[0].relation;
  if (input.stream.time_kind() == TimeKind::timeless) {
    syntax.at.fail(
        "a pattern goes through events by their starts, and these are rows of a table; name the "
        "column that orders them as the input's time, as in --with NAME.time=COLUMN");
  }
  Relation result{input.stream};
  std::vector<Location> places;
  for (const SelectItem& item : syntax.define)
    places.push_back(item.alias.value().at.to(item.value.at));
  const auto scope_of = [&](const Row& row) {
    return Scope(input.layout, row, nullptr).with_variables(syntax.variables);
  };
  const auto describe = [&](const Row& row) {
    return match_of(syntax, environment, scope_of(row));
  };
  const auto selector = [&](const Row& row) {
    Row items = measures(syntax, environment, scope_of(row), result.column_sources);
    std::ranges::copy(result.column_sources, std::back_inserter(places));
    return items;
  };
  syntax.at.blame([&] {
    try {
      result.stream = Stream<>(input.stream.untyped().match(describe, selector));
    } catch (const detail::SelectionError& error) {
      places.at(error.item()).fail(error.what());
    }
  });
  // A row of a match is at its event's start.
  if (syntax.plain.rows != pattern::RowsPerMatch::one) {
    std::ranges::copy_if(
        events.time_columns, std::back_inserter(result.time_columns),
        [](const TimeColumn& time) { return time.role() == TimeColumn::Role::start; });
  }
  return result;
}

pattern::Match Binder::match_of(const MatchSyntax& syntax, const Environment& environment,
                                const Scope& scope) {
  pattern::Match match = syntax.plain;
  const Scope plain = scope.with_variables(std::nullopt);
  for (const Expression& key : syntax.partition_by)
    match.partition_by.add("", value(key, environment, plain));
  match.order_by = sort_keys(syntax.order_by, environment, plain);
  if (!match.order_by.empty()) {
    const SortKey& time = match.order_by[0];
    if (time.descending || !plain.is_start(time.value)) {
      syntax.order_by[0].value.at.fail(
          "a pattern goes forward in time, so ORDER BY must begin with the time column; further "
          "keys order equal times");
    }
    match.order_by.erase(match.order_by.begin());
  }
  if (syntax.within)
    match.within = as_length(constant(*syntax.within, environment), syntax.within->at);
  for (const SelectItem& item : syntax.define)
    match.define.add(item.alias.value().text, condition(item.value, "DEFINE", environment, scope));
  return match;
}

Row Binder::measures(const MatchSyntax& syntax, const Environment& environment, const Scope& scope,
                     std::vector<Location>& sources) {
  Row items;
  Row shown;
  const auto add_own = [&](const std::string& name, const Expr& column, const Location& at) {
    if (has_value(shown, column)) return;
    shown.add(name, column);
    items.add(name, pattern::own(column));
    sources.push_back(at);
  };
  const Scope plain = scope.with_variables(std::nullopt);
  for (const Expression& key : syntax.partition_by)
    add_own(column_name({key, std::nullopt}), value(key, environment, plain), key.at);
  const bool has_all_rows = syntax.plain.rows != pattern::RowsPerMatch::one;
  const Row columns =
      has_all_rows ? plain.star({{Expression::Kind::star, syntax.at}, std::nullopt}) : Row();
  for (const SortItem& key : syntax.order_by) {
    const Expr column = value(key.value, environment, plain);
    if (has_value(columns, column))
      add_own(column_name({key.value, std::nullopt}), column, key.value.at);
  }
  for (const SelectItem& item : syntax.measures) {
    items.add(column_name(item), value(item.value, environment, scope));
    sources.push_back(item.value.at);
  }
  for (const auto& [name, column] : columns) add_own(name, column, syntax.at);
  return items;
}

std::optional<Expr> Binder::match_call(const Expression& call, const Environment& environment,
                                       const Scope& scope) {
  const std::string name = lower_case(call.names[0].text);
  const std::vector<Expression>& args = call.args;
  if (call.is_operation("FINAL")) {
    if (!scope.is_in_match()) call.at.fail("FINAL goes only in the MEASURES of MATCH_RECOGNIZE");
    return pattern::final(term(args[0], environment, scope));
  }
  if (!scope.is_in_match() || call.kind != Expression::Kind::call) return std::nullopt;
  const auto of_variable = [&](const Name& variable, const Expr& value) {
    if (!scope.has_variable(variable.text))
      variable.at.fail("the pattern has no variable " + quote(variable.text));
    return pattern::of(variable.text, value);
  };
  if (name == "count" && args.size() == 1 && args[0].kind == Expression::Kind::star &&
      !args[0].names.empty()) {
    const Expr count = aggregate_call("count", {of_variable(args[0].names[0], true)});
    return call.clauses ? with_clauses(count, *call.clauses, environment, scope) : count;
  }
  if (name == "classifier" && args.size() == 1 && args[0].is_plain_name())
    return of_variable(args[0].names[0], pattern::classifier().expr());
  if (name == "classifier" && args.empty()) return pattern::classifier().expr();
  if (name == "match_number" && args.empty()) return pattern::match_number().expr();
  if (name == "timed_out" && args.empty()) return pattern::timed_out().expr();
  if (name != "first" && name != "last" && name != "prev" && name != "next") return std::nullopt;
  return navigation(call, environment, scope);
}

Expr Binder::navigation(const Expression& call, const Environment& environment,
                        const Scope& scope) {
  const std::string name = lower_case(call.names[0].text);
  if (call.args.empty() || call.args.size() > 2 || call.clauses)
    call.at.fail(fmt::format("in a pattern it is written {}(value [, rows])", name));
  const bool is_step = name == "prev" || name == "next";
  const Value rows =
      call.args.size() > 1 ? constant(call.args[1], environment) : Value(is_step ? 1 : 0);
  if (rows.is_null() || rows.type() != Type::integer || rows.integer() < 0)
    call.args[1].at.fail("this must be a whole number from 0 up");
  const Expr value = term(call.args[0], environment, scope);
  if (is_step) return pattern::prev(value, name == "prev" ? rows.integer() : -rows.integer());
  const auto offset = static_cast<std::size_t>(rows.integer());
  return name == "first" ? pattern::first(value, offset) : pattern::last(value, offset);
}

}  // namespace whilst::sql
