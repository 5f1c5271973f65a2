#include "adapters/sql/script.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "adapters/sql/binder.hpp"
#include "engine/expr/functions.hpp"
#include "engine/text/wording.hpp"

namespace whilst::sql {
namespace {

Value converted(const Override& given, Type type) {
  const Value& value = given.value;
  if (type == Type::null || value.type() == type) return value;
  // A threshold that was declared as 90 may well be set to 92.5.
  for (const Type each : {type, type == Type::integer ? Type::real : type}) {
    if (value.type() == Type::string) {
      if (Value read = parse_value(value.string(), each); !read.is_null()) return read;
    } else if (common_type(value.type(), each) == each) {
      return cast(value, each).node().value;
    }
  }
  given.name.at.fail(fmt::format(
      "{} is declared as {}, and {} is not one", quote(given.name.text), type_name(type),
      quote(value.type() == Type::string ? value.string() : value.to_sql())));
}

/// A bare word stands for itself, as in `late = drop`.
std::string option_text(const Expression& syntax, const Environment& constants) {
  if (syntax.is_plain_name()) return syntax.names[0].text;
  const Value value = Binder().constant(syntax, constants);
  return value.type() == Type::string ? value.string() : value.to_sql();
}

Declaration declaration(const Name& name, const std::optional<Expression>& place,
                        std::span<const Option> options, const Environment& constants) {
  Declaration declared{name};
  if (place) {
    const Value path =
        place->kind == Expression::Kind::name ? Value() : Binder().constant(*place, constants);
    if (path.type() != Type::string || path.is_null()) {
      place->at.fail("a place is a string in 'single quotes'");
    }
    declared.place = {path.string(), place->at};
  }
  for (const Option& option : options) {
    declared.settings.add(
        {option.name.text, option_text(option.value, constants), option.name.at, option.value.at});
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

Environment declared_constants(const Script& script, std::span<const Override> overrides) {
  Environment constants;
  std::vector<std::string> names;
  for (const Statement& statement : script.statements) {
    const auto* declare = std::get_if<Declare>(&statement);
    if (declare == nullptr) continue;
    const Value declared = Binder().constant(declare->value, constants);
    Value value = declared;
    for (const Override& given : overrides) {
      if (same_name(given.name.text, declare->name.text)) value = converted(given, declared.type());
    }
    constants.define({'@' + declare->name.text, declare->name.at}, value);
    names.push_back(declare->name.text);
  }
  for (const auto& [name, value] : overrides) {
    if (is_among(name.text, names)) continue;
    name.at.fail(fmt::format("the script has no DECLARE of {}{}", quote(name.text),
                             suggest(name.text, names, "it declares")));
  }
  return constants;
}

std::vector<Declaration> declared_inputs(const Script& script, const Environment& constants) {
  std::vector<Declaration> inputs;
  std::set<std::string> names;
  for (const Statement& statement : script.statements) {
    const auto* input = std::get_if<CreateInput>(&statement);
    if (input == nullptr) continue;
    if (!names.insert(lower_case(input->name.text)).second) {
      input->name.at.fail(quote(input->name.text) + " is already defined; choose another name");
    }
    inputs.push_back(declaration(input->name, input->place, input->options, constants));
    if (input->columns) inputs.back().columns = schema_of(*input->columns);
  }
  return inputs;
}

std::vector<BoundOutput> bind_outputs(const Script& script, const Environment& constants,
                                      std::span<const BoundInput> inputs, Query& query) {
  Binder binder(&query);
  Environment names(&constants);
  for (const BoundInput& input : inputs) names.define(input.name, input.relation);
  std::vector<BoundOutput> outputs;
  for (const Statement& statement : script.statements) {
    if (const auto* view = std::get_if<NamedQuery>(&statement)) {
      names.define(view->name, binder.query(*view->query, names));
    } else if (const auto* macro = std::get_if<CreateMacro>(&statement)) {
      names.define(macro->name, Macro{macro, &names});
    } else if (const auto* output = std::get_if<CreateOutput>(&statement)) {
      check_unique(output->name, outputs);
      outputs.push_back({declaration(output->name, output->place, output->options, constants),
                         binder.output(*output->query, names)});
    }
  }
  if (outputs.empty()) script.end.fail("the script has no output; add a SELECT, or CREATE OUTPUT");
  return outputs;
}

}  // namespace whilst::sql
