#include <fmt/core.h>

#include "adapters/sql/binder.hpp"
#include "engine/expr/functions.hpp"
#include "engine/text/wording.hpp"

namespace whilst::sql {
namespace {

using Kind = Expression::Kind;

constexpr std::size_t kMaxDepth = 1000;
constexpr std::size_t kMaxSteps = 500'000;

Value declared_value(const Name& name, const Environment& environment) {
  if (const auto* value = environment.find_as<Value>(name.text)) return *value;
  const std::string guess = did_you_mean(name.text, environment.names<Value>());
  name.at.fail(fmt::format(
      "no constant {}{}", quote(name.text),
      guess.empty()
          ? fmt::format("; add DECLARE {0} = …, or write a column of that name as \"@{0}\"",
                        printable(name.text.substr(1)))
          : guess));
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

Expr Binder::value(const Expression& syntax, const Environment& environment, const Scope& scope) {
  const Step step(*this, syntax.at);
  switch (syntax.kind) {
    case Kind::literal: return syntax.value;
    case Kind::name: return name(syntax, environment, scope);
    case Kind::constant: return declared_value(syntax.names[0], environment);
    case Kind::over: return lag(syntax, environment, scope);
    case Kind::filter: {
      const Expr aggregate = value(syntax.args[0], environment, scope);
      const Expr test = condition(syntax.args[1], "FILTER", environment, scope);
      return syntax.at.blame([&] { return filter(aggregate, test); });
    }
    case Kind::option: syntax.names[0].at.fail("this call takes no arguments by name");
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
          "as in `WHERE … AND [NOT] EXISTS (…)`");
    case Kind::subquery: syntax.at.fail("a query is not a value; join with it instead");
    case Kind::lambda: break;
  }
  syntax.at.fail(
      "a lambda is not a value; pass it to a macro, and call it there. For a member of JSON, write "
      "(json->key)");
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
  const Name& second = syntax.names[1];
  const auto member_of = [&](const Expr& json) {
    return second.at.blame([&] { return whilst::call(".", {json, second.text}); });
  };
  const Argument* passed = environment.find_argument(first.text);
  const Scope& own = passed == nullptr || passed->scope == nullptr ? scope : *passed->scope;
  if (passed != nullptr && passed->scope != nullptr && passed->expression->is_plain_name()) {
    const Name& row = passed->expression->names[0];
    if (own.has_table(row.text) || !own.has_json_column(row)) return own.column(row, second);
  }
  if (passed != nullptr &&
      (passed->scope != nullptr || (!passed->relation && !scope.has_table(first.text)))) {
    const Expr json = value(*passed->expression, *passed->environment, own);
    if (json.type() == Type::json || json.type() == Type::null) return member_of(json);
    first.at.fail(
        fmt::format("{} was given a value, not a row, so it has no columns", quote(first.text)));
  }
  if (!scope.has_table(first.text) && scope.has_json_column(first))
    return member_of(scope.column(first));
  return scope.column(first, second);
}

Expr Binder::condition(const Expression& syntax, std::string_view clause,
                       const Environment& environment, const Scope& scope) {
  const Expr test = value(syntax, environment, scope);
  return syntax.at.blame([&] { return as_condition(test, clause); });
}

Value Binder::constant(const Expression& syntax, const Environment& environment) {
  const Expr result = value(syntax, environment, Scope());
  if (!is_literal(result)) syntax.at.fail("this must be a constant that can be computed");
  return result.node().value;
}

}  // namespace whilst::sql
