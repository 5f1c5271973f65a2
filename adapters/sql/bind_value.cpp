#include <fmt/core.h>

#include <whilst/lifetime.hpp>

#include "adapters/sql/binder.hpp"
#include "engine/expr/functions.hpp"
#include "engine/text/wording.hpp"

namespace whilst::sql {
namespace {

using Kind = Expression::Kind;

constexpr std::size_t kMaxDepth = 1000;
constexpr std::size_t kMaxSteps = 500'000;

template <class T>
std::optional<Expr> lifetime_function(std::string_view name) {
  if (same_name(name, "start_time")) return start_time<T>().expr();
  if (same_name(name, "end_time")) return end_time<T>().expr();
  if (same_name(name, "duration")) return duration<T>().expr();
  return std::nullopt;
}

}  // namespace

Binder::Step::Step(Binder& binder, const Location& at) : binder_(binder) {
  if (++binder.depth_ > kMaxDepth) {
    at.fail(
        fmt::format("with its macros expanded, the script is nested more than {} deep", kMaxDepth));
  }
  if (++binder.steps_ > kMaxSteps) {
    at.fail(fmt::format("with its macros expanded, the script has more than {} parts", kMaxSteps));
  }
}

void pass_arguments(const Expression& call, std::span<const Name> parameters,
                    const Environment& caller, const Scope* scope, Environment& callee) {
  if (call.args.size() != parameters.size()) {
    std::vector<std::string> names;
    for (const Name& parameter : parameters) names.push_back(parameter.text);
    call.at.fail(fmt::format("{} takes {}{}{}, but is given {}", quote(call.names[0].text),
                             count_of(names.size(), "argument"), names.empty() ? "" : ", ",
                             quote_list(names, "and"), call.args.size()));
  }
  for (std::size_t i = 0; i < parameters.size(); ++i) {
    callee.define(parameters[i], Argument{&call.args[i], &caller, scope});
  }
}

Expr Binder::value(const Expression& syntax, const Environment& environment, const Scope& scope) {
  const Step step(*this, syntax.at);
  switch (syntax.kind) {
    case Kind::literal: return syntax.value;
    case Kind::name: return name(syntax, environment, scope);
    case Kind::operation:
    case Kind::call: return call(syntax, environment, scope);
    case Kind::cast:
    case Kind::try_cast: {
      const Expr operand = value(syntax.args[0], environment, scope);
      const auto convert = syntax.kind == Kind::cast ? cast : try_cast;
      return syntax.at.blame([&] { return convert(operand, syntax.type); });
    }
    case Kind::star: syntax.at.fail("`*` can only be an item of a SELECT by itself");
    case Kind::exists:
      syntax.at.fail(
          "EXISTS asks when a stream is empty, so it can only be a conjunct of WHERE, "
          "as in `WHERE … AND NOT EXISTS (…)`");
    case Kind::subquery: syntax.at.fail("a query is not a value; join with it instead");
    case Kind::lambda: break;
  }
  syntax.at.fail("a lambda is not a value; pass it to a macro, and call it there");
}

Expr Binder::name(const Expression& syntax, const Environment& environment, const Scope& scope) {
  const Name& first = syntax.names[0];
  if (syntax.is_plain_name()) {
    // A parameter hides a column of the same name, unless it is a stream.
    const auto* argument = environment.find_as<Argument>(first.text);
    if (argument == nullptr || argument->relation) return scope.column(first);
    return value(*argument->expression, *argument->environment,
                 argument->scope == nullptr ? scope : *argument->scope);
  }
  const Argument* row = environment.find_argument(first.text);
  if (row == nullptr || row->scope == nullptr) return scope.column(first, syntax.names[1]);
  if (!row->expression->is_plain_name()) {
    first.at.fail(
        fmt::format("{} was given a value, not a row, so it has no columns", quote(first.text)));
  }
  return row->scope->column(row->expression->names[0], syntax.names[1]);
}

Expr Binder::call(const Expression& syntax, const Environment& environment, const Scope& scope) {
  const Name& callee = syntax.names[0];
  const bool by_name = syntax.kind == Kind::call;
  const Argument* argument = by_name ? environment.find_argument(callee.text) : nullptr;
  if (argument != nullptr && argument->expression->kind == Kind::lambda) {
    const Expression& lambda = *argument->expression;
    Environment parameters(argument->environment);
    pass_arguments(syntax, lambda.names, environment, &scope, parameters);
    return value(lambda.args[0], parameters, scope.without_columns());
  }
  const auto lifetime = scope.time_kind() == TimeKind::ticks
                            ? lifetime_function<Time>(callee.text)
                            : lifetime_function<Timestamp>(callee.text);
  if (lifetime) {
    if (!syntax.args.empty()) syntax.at.fail(quote(callee.text) + " takes no arguments");
    return *lifetime;
  }
  if (!FunctionTable::builtin().contains(callee.text)) {
    if (argument != nullptr) {
      argument->expression->at.fail(
          fmt::format("the macro calls {}, so this must be a lambda, such as (x, y) -> x.k = y.k",
                      quote(callee.text)));
    }
    if (environment.find_as<Macro>(callee.text) != nullptr) {
      callee.at.fail(quote(callee.text) + " is a macro, which gives a stream; call it in FROM");
    }
    return callee.at.blame([&] { return whilst::call(callee.text, {}); });
  }
  std::vector<Expr> args;
  for (const Expression& arg : syntax.args) args.push_back(value(arg, environment, scope));
  return callee.at.blame([&] { return whilst::call(callee.text, std::move(args)); });
}

}  // namespace whilst::sql
