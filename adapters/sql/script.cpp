#include "adapters/sql/script.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "adapters/sql/binder.hpp"
#include "engine/expr/node.hpp"
#include "engine/text/wording.hpp"

namespace whilst::sql {
namespace {

Value constant(const Expression& syntax) {
  const Expr value = Binder().value(syntax, Environment(), Scope());
  if (!is_literal(value)) syntax.at.fail("this must be a constant that can be computed");
  return value.node().value;
}

/// A bare word stands for itself, as in `late = drop`.
std::string option_text(const Expression& syntax) {
  if (syntax.is_plain_name()) return syntax.names[0].text;
  const Value value = constant(syntax);
  return value.type() == Type::string ? value.string() : value.to_sql();
}

Declaration declaration(const Name& name, const std::optional<Expression>& place,
                        std::span<const Option> options) {
  Declaration declared{name};
  if (place) {
    const Value path = place->kind == Expression::Kind::name ? Value() : constant(*place);
    if (path.type() != Type::string || path.is_null()) {
      place->at.fail("a place is a string in 'single quotes'");
    }
    declared.place = {path.string(), place->at};
  }
  for (const Option& option : options) {
    declared.settings.add(
        {option.name.text, option_text(option.value), option.name.at, option.value.at});
  }
  return declared;
}

Schema schema_of(std::span<const CreateInput::ColumnDefinition> columns) {
  Schema schema;
  std::set<std::string> names;
  for (const auto& [name, type] : columns) {
    if (!names.insert(name.text).second) name.at.fail(quote(name.text) + " is listed twice");
    schema.push_back({name.text, type});
  }
  return schema;
}

void check_unique(const Name& name, std::span<const BoundOutput> earlier) {
  for (const BoundOutput& output : earlier) {
    if (!same_name(output.declaration.name.text, name.text)) continue;
    name.at.fail(
        fmt::format("there is already an output {}; give each its own name with "
                    "CREATE OUTPUT name AS …",
                    quote(name.text)));
  }
}

}  // namespace

std::vector<Declaration> declared_inputs(const Script& script) {
  std::vector<Declaration> inputs;
  std::set<std::string> names;
  for (const Statement& statement : script.statements) {
    const auto* input = std::get_if<CreateInput>(&statement);
    if (input == nullptr) continue;
    if (!names.insert(lower_case(input->name.text)).second) {
      input->name.at.fail(quote(input->name.text) + " is already defined; choose another name");
    }
    inputs.push_back(declaration(input->name, input->place, input->options));
    if (input->columns) inputs.back().columns = schema_of(*input->columns);
  }
  return inputs;
}

std::vector<BoundOutput> bind_outputs(const Script& script, std::span<const BoundInput> inputs) {
  Binder binder;
  Environment names;
  for (const BoundInput& input : inputs) names.define(input.name, input.relation);
  std::vector<BoundOutput> outputs;
  for (const Statement& statement : script.statements) {
    if (const auto* view = std::get_if<NamedQuery>(&statement)) {
      names.define(view->name, binder.query(*view->query, names));
    } else if (const auto* macro = std::get_if<CreateMacro>(&statement)) {
      names.define(macro->name, Macro{macro, &names});
    } else if (const auto* output = std::get_if<CreateOutput>(&statement)) {
      check_unique(output->name, outputs);
      outputs.push_back({declaration(output->name, output->place, output->options),
                         binder.query(*output->query, names)});
    }
  }
  if (outputs.empty()) script.end.fail("the script has no output; add a SELECT, or CREATE OUTPUT");
  return outputs;
}

}  // namespace whilst::sql
