#include <fmt/core.h>

#include <algorithm>
#include <whilst/lifetime.hpp>

#include "adapters/sql/binder.hpp"
#include "engine/expr/functions.hpp"
#include "engine/text/wording.hpp"

namespace whilst::sql {

namespace {

using Kind = Expression::Kind;

template <class T>
std::optional<Expr> lifetime_function(std::string_view name) {
  if (same_name(name, "start_time")) return start_time<T>().expr();
  if (same_name(name, "end_time")) return end_time<T>().expr();
  if (same_name(name, "duration")) return duration<T>().expr();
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
  if (same_name(callee.text, "now"))
    callee.at.fail("an answer never depends on the clock; start_time() is when the event began");
  if (same_name(callee.text, "arrival"))
    callee.at.fail(
        "`arrival()` stands alone in an input's options, as `time = arrival()`; "
        "start_time() then reads it");
  if (same_name(callee.text, "lag"))
    callee.at.fail("`lag` needs OVER () or OVER (PARTITION BY keys)");
  std::vector<std::string> known = FunctionTable::builtin().names();
  known.insert(known.end(), builtin.aggregates.begin(), builtin.aggregates.end());
  known.insert(known.end(), builtin.windows.begin(), builtin.windows.end());
  for (const auto& own : {extensions.names<ScalarFunction>(), extensions.names<Aggregate>()})
    known.insert(known.end(), own.begin(), own.end());
  known.insert(known.end(), {"start_time", "end_time", "duration", "lag"});
  callee.at.fail(fmt::format("no function {}{}", name, did_you_mean(callee.text, known)));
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

bool names_the_start(const Expression& syntax, const Scope& scope) {
  if (syntax.kind == Kind::call) return same_name(syntax.names[0].text, "start_time");
  return syntax.kind == Kind::name && !same_name(syntax.names.back().text, "end") &&
         scope.is_time_column(syntax.names.back().text);
}

}  // namespace

Row Binder::arguments(std::span<const Expression> args, const Environment& environment,
                      const Scope& scope) {
  Row row;
  for (const Expression& arg : args) {
    const bool named = arg.kind == Kind::option;
    row.add(named ? arg.names[0].text : "", value(named ? arg.args[0] : arg, environment, scope));
    if (is_option(arg, "order_by"))
      ordered_strings_.note_order(arg.args[0], row.at(row.size() - 1).type());
  }
  return row;
}

Expr Binder::call(const Expression& syntax, const Environment& environment, const Scope& scope) {
  const Name& callee = syntax.names[0];
  if (std::optional<Expr> result = call_lambda(syntax, environment, scope)) return *result;
  const auto lifetime = scope.time_kind() == TimeKind::ticks
                            ? lifetime_function<Time>(callee.text)
                            : lifetime_function<Timestamp>(callee.text);
  if (lifetime) {
    if (!syntax.args.empty()) syntax.at.fail(quote(callee.text) + " takes no arguments");
    return *lifetime;
  }
  const bool is_aggregate = is_among(callee.text, detail::builtin_names().aggregates);
  const auto* own_function =
      syntax.kind == Kind::call ? extensions_.find<ScalarFunction>(callee.text) : nullptr;
  const auto* own_aggregate =
      syntax.kind == Kind::call ? extensions_.find<Aggregate>(callee.text) : nullptr;
  if (own_function == nullptr && own_aggregate == nullptr && !is_aggregate &&
      !FunctionTable::builtin().contains(callee.text)) {
    fail_unknown_function(callee, environment, extensions_);
  }
  std::vector<Expr> args;
  for (const Expression& arg : syntax.args) {
    // A time zone comes last wherever it is taken, and may be named as it is for a window.
    const bool is_zone = &arg == &syntax.args.back() && is_option(arg, "time_zone");
    args.push_back(value(is_zone ? arg.args[0] : arg, environment, scope));
    if (orders_argument(callee.text, args.size() - 1))
      ordered_strings_.note_order(arg, args.back().type());
  }
  return callee.at.blame([&] {
    if (own_function != nullptr) return own_function->call(args);
    if (own_aggregate != nullptr) return own_aggregate->call(args);
    return is_aggregate ? aggregate_call(callee.text, args) : whilst::call(callee.text, args);
  });
}

LagOptions Binder::lag_clauses(const Expression& over, const Environment& environment,
                               const Scope& scope) {
  LagOptions options;
  bool is_ordered = false;
  for (const Expression& clause : std::span(over.args).subspan(1)) {
    const bool is_partition = is_option(clause, "PARTITION");
    if (is_partition || std::exchange(is_ordered, true)) {
      (is_partition ? options.partition_by : options.order_by)
          .add("", value(clause.args[0], environment, scope));
    } else if (!names_the_start(clause.args[0], scope)) {
      clause.at.fail(
          "`lag` goes by start, so this can only order equal starts; write ORDER BY start_time(), "
          "…");
    }
  }
  return options;
}

Expr Binder::lag(const Expression& over, const Environment& environment, const Scope& scope) {
  const Expression& call = over.args[0];
  LagOptions options = lag_clauses(over, environment, scope);
  std::vector<const Expression*> given;
  for (const Expression& arg : call.args) {
    if (is_option(arg, "order_by")) {
      options.order_by.add("", value(arg.args[0], environment, scope));
    } else if (is_option(arg, "within")) {
      const Value length = constant(arg.args[0], environment);
      if (length.is_null() || (length.type() != Type::duration && length.type() != Type::integer))
        arg.args[0].at.fail("`within` must be a length of time");
      options.within = length.type() == Type::duration ? Length(Duration(length.integer()))
                                                       : Length(length.integer());
    } else {
      given.push_back(&arg);
    }
  }
  if (given.empty() || given.size() > 3)
    call.at.fail("`lag` is written lag(value [, distance [, default]] [, within => length])");
  if (given.size() > 1) {
    const Value distance = constant(*given[1], environment);
    if (distance.type() != Type::integer || distance.is_null())
      given[1]->at.fail("the distance of `lag` must be a whole number");
    options.distance = distance.integer();
  }
  return call.at.blame([&] {
    Expr earlier = whilst::lag(value(*given[0], environment, scope), options);
    if (given.size() < 3) return earlier;
    // The default stands for a missing event, and not for a null in one.
    return whilst::call(
        "CASE", {whilst::lag(Expr(true), options), earlier, value(*given[2], environment, scope)});
  });
}

}  // namespace whilst::sql
