#include <fmt/core.h>

#include "adapters/sql/binder.hpp"
#include "engine/expr/functions.hpp"
#include "engine/expr/months.hpp"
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

Expr whole(const Expr& value, const Expression& syntax, const Environment& environment) {
  if (any_part(value, is_months)) {
    syntax.at.fail(
        "months and years have no fixed length, so they can only be added to a time, or given to "
        "time_bucket; a window takes them as in TUMBLE('month')");
  }
  return syntax.at.blame([&] { return captured(value, environment); });
}

Binder::Step::Step(Binder& binder, const Location& at) : binder_(binder) {
  if (++binder.depth_ > kMaxDepth) {
    at.fail(
        fmt::format("with its macros expanded, the script is nested more than {} deep", kMaxDepth));
  }
  if (++binder.steps_ > kMaxSteps) {
    at.fail(fmt::format("with its macros expanded, the script has more than {} parts", kMaxSteps));
  }
}

Expr compare_rows(const std::string& comparison, std::span<const Expr> a, std::span<const Expr> b) {
  if (a.size() != b.size()) {
    throw QueryError(fmt::format("a row of {} cannot be compared with one of {}",
                                 count_of(a.size(), "value"), b.size()));
  }
  Expr result = call(comparison, {a.back(), b.back()});
  for (std::size_t i = a.size() - 1; i-- > 0;) {
    if (comparison == "=") {
      result = a[i] == b[i] && result;
    } else if (comparison == "<>" || comparison == "IS DISTINCT FROM") {
      result = call(comparison, {a[i], b[i]}) || result;
    } else {
      result = call("CASE", {a[i] == b[i], result, call(comparison.substr(0, 1), {a[i], b[i]})});
    }
  }
  return result;
}

Expr Binder::value(const Expression& syntax, const Environment& environment, const Scope& scope) {
  return whole(term(syntax, environment, scope), syntax, environment);
}

bool Binder::is_row(const Expression& syntax) const {
  return syntax.kind == Kind::row ||
         (syntax.kind == Kind::call && same_name(syntax.names[0].text, "row") &&
          !syntax.args.empty() && extensions_.find<ScalarFunction>("row") == nullptr);
}

std::vector<Expr> Binder::terms(const Expression& syntax, const Environment& environment,
                                const Scope& scope) {
  const Argument* passed =
      syntax.is_plain_name() ? environment.find_argument(syntax.names[0].text) : nullptr;
  if (passed != nullptr && passed->scope == nullptr && is_row(*passed->expression))
    return terms(*passed->expression, *passed->environment, scope);
  std::vector<Expr> all;
  for (const Expression& each : is_row(syntax) ? std::span(syntax.args) : std::span(&syntax, 1))
    all.push_back(term(each, environment, scope));
  return all;
}

Expr Binder::on_rows(const Expression& operation, const Environment& environment,
                     const Scope& scope) {
  const std::string& name = operation.names[0].text;
  if (!is_among(name, std::array<std::string, 8>{"=", "<>", "<", "<=", ">", ">=", "IN",
                                                 "IS DISTINCT FROM"}))
    return term(operation.args[0], environment, scope);
  const std::vector<Expr> own = terms(operation.args[0], environment, scope);
  std::vector<Expr> tests;
  for (const Expression& other : std::span(operation.args).subspan(1))
    tests.push_back(compare_rows(name == "IN" ? "=" : name, own, terms(other, environment, scope)));
  return tests.size() == 1 ? tests[0] : whilst::call("OR", tests);
}

Expr Binder::term(const Expression& syntax, const Environment& environment, const Scope& scope) {
  const Step step(*this, syntax.at);
  switch (syntax.kind) {
    case Kind::literal: return syntax.value;
    case Kind::name: return name(syntax, environment, scope);
    case Kind::constant: return declared_value(syntax.names[0], environment);
    case Kind::row:
      syntax.at.fail("several values in parentheses can only be compared with as many");
    case Kind::option: syntax.names[0].at.fail("this call takes no arguments by name");
    case Kind::operation:
    case Kind::call: return call(syntax, environment, scope);
    case Kind::cast:
    case Kind::try_cast: {
      const Expr operand = term(syntax.args[0], environment, scope);
      const auto convert = syntax.kind == Kind::cast ? cast : try_cast;
      return syntax.at.blame([&] { return convert(operand, syntax.type); });
    }
    case Kind::star: syntax.at.fail("`*` can only be an item of a SELECT by itself");
    case Kind::exists: return exists(syntax, environment, scope);
    case Kind::subquery: return scalar_subquery(syntax, environment, scope);
    case Kind::any: return any(syntax, environment, scope);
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
    return term(*argument->expression, *argument->environment,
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
    const Expr json = term(*passed->expression, *passed->environment, own);
    if (json.type() == Type::json || json.type() == Type::null) return member_of(json);
    first.at.fail(
        fmt::format("{} was given a value, not a row, so it has no columns", quote(first.text)));
  }
  if (!scope.has_table(first.text) && !scope.has_variable(first.text) &&
      scope.has_json_column(first))
    return member_of(scope.column(first));
  return scope.column(first, second);
}

Expr Binder::condition(const Expression& syntax, std::string_view clause,
                       const Environment& environment, const Scope& scope) {
  const Expr test = whole(truth(syntax, true, environment, scope), syntax, environment);
  return syntax.at.blame([&] { return as_condition(test, clause); });
}

Value Binder::constant(const Expression& syntax, const Environment& environment) {
  const Expr result = value(syntax, environment, Scope());
  if (!is_literal(result)) syntax.at.fail("this must be a constant that can be computed");
  return result.node().value;
}

}  // namespace whilst::sql
