#include <fmt/core.h>

#include <algorithm>
#include <whilst/lifetime.hpp>

#include "adapters/sql/binder.hpp"
#include "engine/expr/functions.hpp"
#include "engine/text/wording.hpp"

namespace whilst::sql {

namespace {

using Kind = Expression::Kind;

std::optional<TimeColumn::Role> lifetime_function(std::string_view name) {
  if (same_name(name, "start_time")) return TimeColumn::Role::start;
  if (same_name(name, "end_time")) return TimeColumn::Role::end;
  if (same_name(name, "duration")) return TimeColumn::Role::length;
  return std::nullopt;
}

[[noreturn]] void fail_unknown_function(const Name& callee, const Environment& environment,
                                        const Extensions& extensions) {
  const detail::BuiltinNames& builtin = detail::builtin_names();
  const std::string name = quote(callee.text);
  if (const Argument* argument = environment.find_argument(callee.text)) {
    argument->expression->at.fail(fmt::format(
        "the macro calls {}, so this must be a lambda, such as (x, y) -> x.k = y.k", name));
  }
  if (environment.find_as<Macro>(callee.text) != nullptr)
    callee.at.fail(name + " is a macro, which gives a stream; call it in FROM");
  if (is_among(callee.text, builtin.stream_functions))
    callee.at.fail(name + " gives a stream; call it in FROM");
  if (is_among(callee.text, builtin.windows)) {
    callee.at.fail(
        name +
        " is a window, which stands last in GROUP BY; start_time() and end_time() read its bounds");
  }
  if (is_among(callee.text, std::array<std::string, 5>{"prev", "next", "classifier", "match_number",
                                                       "timed_out"}))
    callee.at.fail(name + " has a meaning only in the DEFINE and MEASURES of MATCH_RECOGNIZE");
  if (same_name(callee.text, "now"))
    callee.at.fail("an answer never depends on the clock; start_time() is when the event began");
  if (same_name(callee.text, "arrival"))
    callee.at.fail(
        "`arrival()` stands alone in an input's options, as `time = arrival()`; "
        "start_time() then reads it");
  const std::vector<std::string> of_windows = detail::window_function_names();
  if (is_among(callee.text, of_windows))
    callee.at.fail(name + " needs OVER, as in OVER (PARTITION BY host ORDER BY time)");
  if (is_among(callee.text,
               std::array<std::string, 5>{"array", "array_agg", "list", "list_value", "unnest"})) {
    callee.at.fail("lists are not supported, so there is no " + name +
                   "; string_agg joins values, and CROSS APPLY EXPLODE(x) gives the items of JSON");
  }
  std::vector<std::string> known = FunctionTable::builtin().names();
  known.insert(known.end(), builtin.aggregates.begin(), builtin.aggregates.end());
  known.insert(known.end(), builtin.windows.begin(), builtin.windows.end());
  for (const auto& own : {extensions.names<ScalarFunction>(), extensions.names<Aggregate>()})
    known.insert(known.end(), own.begin(), own.end());
  known.insert(known.end(), {"start_time", "end_time", "duration"});
  known.insert(known.end(), of_windows.begin(), of_windows.end());
  callee.at.fail(fmt::format("no function {}{}", name, did_you_mean(callee.text, known)));
}

/// `overlaps(a, b)` and the like, of two sources or two of a pattern's variables.
std::optional<Expr> relation_of_lifetimes(const Expression& call, const Scope& scope) {
  const auto has_lifetime = [&](const Expression& arg) {
    return arg.is_plain_name() &&
           (scope.has_variable(arg.names[0].text) ||
            (scope.has_table(arg.names[0].text) && !scope.has_column(arg.names[0].text)));
  };
  if (call.kind != Kind::call || call.args.size() != 2 || !is_allen_relation(call.names[0].text) ||
      !std::ranges::all_of(call.args, has_lifetime))
    return std::nullopt;
  std::vector<Expr> times;
  for (const Expression& arg : call.args) {
    for (const char* time : {"start", "end"})
      times.push_back(scope.column(arg.names[0], {time, arg.at}));
  }
  return call.at.blame([&] { return whilst::call(call.names[0].text, times); });
}

bool is_option(const Expression& syntax, std::string_view name) {
  return syntax.kind == Kind::option && same_name(syntax.names[0].text, name);
}

bool orders_argument(std::string_view callee, std::size_t position) {
  static const std::vector<std::string> orders_all = {"<",   "<=",    ">",        ">=",   "min",
                                                      "max", "least", "greatest", "top_k"};
  return is_among(callee, orders_all) ||
         (position == 1 && (same_name(callee, "arg_min") || same_name(callee, "arg_max")));
}

}  // namespace

Row Binder::arguments(std::span<const Expression> args, const Environment& environment,
                      const Scope& scope) {
  Row row;
  for (const Expression& arg : args) {
    const bool named = arg.kind == Kind::option;
    for (const Expr& part : terms(named ? arg.args[0] : arg, environment, scope))
      row.add(named ? arg.names[0].text : "", whole(part, arg, environment));
    if (is_option(arg, "order_by"))
      ordered_strings_.note_order(arg.args[0], row.at(row.size() - 1).type());
  }
  return row;
}

Expr Binder::call(const Expression& syntax, const Environment& environment, const Scope& scope) {
  const Name& callee = syntax.names[0];
  if (std::optional<Expr> result = call_lambda(syntax, environment, scope)) return *result;
  if (std::optional<Expr> result = match_call(syntax, environment, scope)) return *result;
  if (std::optional<Expr> result = relation_of_lifetimes(syntax, scope)) return *result;
  if (syntax.clauses && syntax.clauses->over) return window_function(syntax, environment, scope);
  if (const std::optional<TimeColumn::Role> role = lifetime_function(callee.text)) {
    if (!syntax.args.empty()) syntax.at.fail(quote(callee.text) + " takes no arguments");
    return scope.lifetime(*role);
  }
  if (syntax.kind == Kind::operation && !syntax.args.empty() && is_row(syntax.args[0]))
    return syntax.at.blame([&] { return on_rows(syntax, environment, scope); });
  return function(syntax, environment, scope);
}

std::vector<Expr> Binder::operands(const Expression& call, const Environment& environment,
                                   const Scope& scope) {
  static const std::vector<std::string> of_series = {"increase", "rate", "time_weighted_avg"};
  std::vector<Expr> args;
  for (const Expression& arg : call.args) {
    // These come last wherever they are taken, and are named as they are for a window.
    const bool is_within = args.size() == 1 && is_among(call.names[0].text, of_series) &&
                           extensions_.find<Aggregate>(call.names[0].text) == nullptr &&
                           extensions_.find<ScalarFunction>(call.names[0].text) == nullptr;
    if (is_within && !is_option(arg, "within"))
      arg.at.fail(
          "the range is the window of the GROUP BY, such as HOP(5m, 1m); `within => d` forgets a "
          "silent series");
    const bool is_named = is_within || (&arg == &call.args.back() && is_option(arg, "time_zone"));
    args.push_back(term(is_named ? arg.args[0] : arg, environment, scope));
    if (orders_argument(call.names[0].text, args.size() - 1))
      ordered_strings_.note_order(arg, args.back().type());
  }
  return args;
}

Expr Binder::function(const Expression& syntax, const Environment& environment,
                      const Scope& scope) {
  const Name& callee = syntax.names[0];
  const bool is_grouping =
      same_name(callee.text, "grouping") || same_name(callee.text, "grouping_id");
  const bool is_aggregate = is_among(callee.text, detail::builtin_names().aggregates);
  const auto* own_function =
      syntax.kind == Kind::call ? extensions_.find<ScalarFunction>(callee.text) : nullptr;
  const auto* own_aggregate =
      syntax.kind == Kind::call ? extensions_.find<Aggregate>(callee.text) : nullptr;
  if (own_function == nullptr && own_aggregate == nullptr && !is_aggregate && !is_grouping &&
      !FunctionTable::builtin().contains(callee.text)) {
    fail_unknown_function(callee, environment, extensions_);
  }
  const std::vector<Expr> args = operands(syntax, environment, scope);
  Expr result = callee.at.blame([&] {
    if (own_function != nullptr) return own_function->call(args);
    if (own_aggregate != nullptr) return own_aggregate->call(args);
    if (is_grouping) return detail::grouping_call(args);
    return is_aggregate ? aggregate_call(callee.text, args) : whilst::call(callee.text, args);
  });
  if (!syntax.clauses) return result;
  if (syntax.clauses->ignores_nulls) syntax.at.fail("IGNORE NULLS goes only with OVER");
  if (own_function != nullptr || (own_aggregate == nullptr && !is_aggregate))
    syntax.at.fail("DISTINCT, ORDER BY and FILTER go only with an aggregate");
  return syntax.at.blame([&] { return with_clauses(result, *syntax.clauses, environment, scope); });
}

Expr Binder::with_clauses(Expr aggregate, const CallClauses& clauses,
                          const Environment& environment, const Scope& scope) {
  if (!clauses.order_by.empty())
    aggregate = whilst::ordered(aggregate, sort_keys(clauses.order_by, environment, scope));
  if (clauses.distinct) aggregate = distinct(aggregate);
  if (!clauses.filter) return aggregate;
  const Expr test = truth(*clauses.filter, true, environment, scope);
  return filter(aggregate, clauses.filter->at.blame([&] { return as_condition(test, "FILTER"); }));
}

}  // namespace whilst::sql
