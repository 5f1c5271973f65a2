#include <fmt/core.h>

#include "adapters/sql/binder.hpp"
#include "adapters/sql/library.hpp"
#include "engine/expr/functions.hpp"
#include "engine/text/wording.hpp"

namespace whilst::sql {

namespace {

using Kind = Expression::Kind;

/// Defines each parameter as its argument of `call`. Throws if their numbers differ.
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

/// The lambda that the expression is, if it is one. `x -> 2 * x.v` was parsed as `(x->2) * x.v`,
/// which is its body but for the first operand.
std::optional<Expression> as_lambda(const Expression& syntax) {
  if (syntax.kind == Kind::lambda) return syntax;
  Expression lambda{Kind::lambda, syntax.at, {}, {syntax}};
  for (Expression* first = lambda.args.data();
       first->kind == Kind::operation || first->kind == Kind::cast; first = first->args.data()) {
    if (!first->is_operation("->") || !first->args[0].is_plain_name()) continue;
    lambda.names = first->args[0].names;
    *first = Expression(first->args[1]);
    return lambda;
  }
  return std::nullopt;
}

std::optional<Expr> named(const Row& row, std::string_view name) {
  const auto found =
      std::ranges::find_if(row, [&](const Row::Item& item) { return same_name(item.name, name); });
  return found == row.end() ? std::nullopt : std::optional(found->value);
}

/// The type's columns, taken from the relation by name or, if that may be and will not do, by
/// position.
Relation as_type(const Relation& relation, const CreateType& type, bool may_go_by_position) {
  return {relation.stream.select([&](const Row& row) {
    const bool by_position = may_go_by_position && row.size() == type.columns.size() &&
                             std::ranges::any_of(type.columns, [&](const ColumnDefinition& column) {
                               return !named(row, column.name.text);
                             });
    Row typed;
    for (const ColumnDefinition& column : type.columns) {
      std::optional<Expr> value = by_position ? row.at(typed.size()) : named(row, column.name.text);
      if (!value && relation.has_any_column) value = null;
      const std::string needs = fmt::format("type {} has {} {}", quote(type.name.text),
                                            quote(column.name.text), type_name(column.type));
      if (!value) throw QueryError(needs + ", but the stream has no such column");
      const std::optional<Type> common = common_type(value->type(), column.type);
      if (common != column.type && !(common && is_decimal(column.type))) {
        throw QueryError(
            fmt::format("{}, but the stream's is {}", needs, type_name(value->type())));
      }
      typed.add(column.name.text, cast(*value, column.type));
    }
    return typed;
  })};
}

}  // namespace

const CreateType& find_type(const Script& script, const Name& name) {
  std::vector<std::string> names;
  for (const Statement& statement : script.statements) {
    const auto* type = std::get_if<CreateType>(&statement.body);
    if (type == nullptr) continue;
    if (same_name(type->name.text, name.text)) return *type;
    names.push_back(type->name.text);
  }
  const std::string guess = did_you_mean(name.text, names);
  name.at.fail("no type " + quote(name.text) +
               (guess.empty() ? "; one is a list of columns, made with CREATE TYPE" : guess));
}

Relation Binder::expand_macro(const Expression& call, const Macro& macro,
                              const Environment& environment) {
  const Name& name = call.names[0];
  const CreateMacro& definition = *macro.definition;
  if (std::ranges::count(expanding_, &definition) > 0)
    name.at.fail(quote(name.text) + " calls itself, so its expansion would never end");
  Environment parameters(macro.environment);
  pass_arguments(call, definition.parameters, environment, nullptr, parameters);
  for (std::size_t i = 0; i < definition.parameters.size(); ++i) {
    if (!definition.types[i]) continue;
    const Relation given = named_stream(definition.parameters[i], parameters);
    parameters.find_as<Argument>(definition.parameters[i].text)->relation = call.args[i].at.blame(
        [&] { return as_type(given, find_type(script_, *definition.types[i]), false); });
  }
  expanding_.push_back(&definition);
  try {
    Relation result = query(*definition.body, parameters);
    expanding_.pop_back();
    if (!definition.returns) return result;
    return definition.returns->at.blame(
        [&] { return as_type(result, find_type(script_, *definition.returns), true); });
  } catch (const LocatedError& error) {
    // A user can mend only the call and its arguments.
    if (error.source() == kLibraryName) name.at.fail(error.cause());
    if (macro.environment == &standard_library()) throw;
    throw LocatedError(fmt::format("{}\n{}: in this call of {}", error.what(), name.at.position(),
                                   quote(name.text)));
  }
}

std::optional<Expr> Binder::call_lambda(const Expression& call, const Environment& environment,
                                        const Scope& scope) {
  const Argument* argument =
      call.kind == Kind::call ? environment.find_argument(call.names[0].text) : nullptr;
  const std::optional<Expression> lambda =
      argument == nullptr ? std::nullopt : as_lambda(*argument->expression);
  if (!lambda) return std::nullopt;
  Environment parameters(argument->environment);
  pass_arguments(call, lambda->names, environment, &scope, parameters);
  return term(lambda->args[0], parameters, scope.without_columns());
}

}  // namespace whilst::sql
