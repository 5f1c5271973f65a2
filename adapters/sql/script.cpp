#include "adapters/sql/script.hpp"

#include "adapters/sql/binder.hpp"
#include "engine/expr/node.hpp"
#include "engine/text/wording.hpp"

namespace whilst::sql {

namespace {

bool gives_time(std::string_view option) {
  return is_among(option, std::array<std::string, 4>{"time", "start", "end", "duration"});
}

bool is_body(std::string_view option) { return same_name(option, "body"); }

bool is_arrival(std::string_view option, const Expression& syntax) {
  return (same_name(option, "time") || same_name(option, "start")) &&
         syntax.kind == Expression::Kind::call && same_name(syntax.names[0].text, "arrival") &&
         syntax.args.empty();
}

void add_fields(const Expression& syntax, std::vector<std::string>& fields) {
  if (syntax.kind == Expression::Kind::name && !is_among(syntax.names[0].text, fields))
    fields.push_back(syntax.names[0].text);
  for (const Expression& arg : syntax.args) add_fields(arg, fields);
}

void add_columns(std::span<const ColumnDefinition> columns, Declaration& declared) {
  Schema& schema = declared.columns.emplace();
  std::set<std::string> names;
  for (const auto& [name, type, path] : columns) {
    if (!names.insert(name.text).second) name.at.fail(quote(name.text) + " is listed twice");
    schema.push_back({name.text, type});
    if (path) declared.paths.emplace_back(name.text, *path);
  }
}

/// A time column that the input lists as a column still stands for the start.
Relation with_declared_start(Relation input) {
  const Schema& schema = input.stream.schema();
  for (const TimeColumn& time : input.time_columns) {
    const auto column = std::ranges::find_if(
        schema, [&](const Field& field) { return same_name(field.name, time.name()); });
    if (time.role() != TimeColumn::Role::start || column == schema.end()) continue;
    input.stream = Stream<>(
        input.stream.untyped().with_start_in(static_cast<std::size_t>(column - schema.begin())));
    break;
  }
  return input;
}

}  // namespace

RecordExpression Program::record_expression(const Expression& syntax) const {
  RecordExpression expression;
  add_fields(syntax, expression.fields);
  expression.bind = [this, syntax](const Schema& fields) {
    return on_fields(syntax, fields, "",
                     "an option can be computed only from the fields of its own record");
  };
  return expression;
}

Expr Program::condition(const SourceText& source, const Schema& columns) const {
  return on_fields(parse_lone_expression(source), columns, "--where",
                   "this condition can read only the columns of the row itself");
}

/// It is a condition if it has a `clause`.
Expr Program::on_fields(const Expression& syntax, const Schema& fields, std::string_view clause,
                        std::string_view refusal) const {
  Row row;
  for (const Field& field : fields) row.add(field.name, column_ref(row.size(), field.type));
  const Layout layout = Layout::of("", {values(fields, {})});
  const Scope scope(layout, row, nullptr);
  Binder binder(script_, extensions_);
  Expr result = clause.empty() ? binder.value(syntax, constants_, scope)
                               : binder.condition(syntax, clause, constants_, scope);
  const auto is_foreign = [](const Expr& part) {
    return is_column(part) ? part.node().row != kInputRow
                           : !is_literal(part) && !part.node().function->kernel;
  };
  if (any_part(result, is_foreign)) syntax.at.fail(refusal);
  return result;
}

void Program::read_expression(Setting& setting) const {
  if (!gives_time(setting.name) && !is_body(setting.name)) return;
  try {
    const Expression syntax = parse_lone_expression({"", setting.value});
    setting.is_arrival = is_arrival(setting.name, syntax);
    if (syntax.is_plain_name() || setting.is_arrival) return;
    setting.expression = record_expression(syntax);
    setting.expression->may_be_name = true;
  } catch (const LocatedError&) {
    setting.expression.reset();
  }
}

Setting Program::setting(const Option& option) const {
  Setting result{option.name.text, std::string(option.value.at.text()), option.name.at,
                 option.value.at};
  result.is_arrival = is_arrival(result.name, option.value);
  if (result.is_arrival) return result;
  // A bare word stands for itself, as in `late = drop`.
  if (option.value.is_plain_name()) {
    result.value = option.value.names[0].text;
    return result;
  }
  RecordExpression expression = record_expression(option.value);
  if (!is_body(result.name) && (!gives_time(result.name) || expression.fields.empty())) {
    const Value value = Binder(script_, extensions_).constant(option.value, constants_);
    result.value = value.type() == Type::string ? value.string() : value.to_sql();
    // A string is a field's name, and any other constant is the time or the length itself.
    if (!gives_time(result.name) || value.type() == Type::string) return result;
  }
  result.expression = std::move(expression);
  return result;
}

Declaration Program::declaration(const Name& name, const std::optional<Expression>& place,
                                 std::span<const Option> options) const {
  Declaration declared{name};
  if (place) {
    const Value path = place->kind == Expression::Kind::name
                           ? Value()
                           : Binder(script_, extensions_).constant(*place, constants_);
    if (path.type() != Type::string || path.is_null())
      place->at.fail("a place is a string in 'single quotes'");
    declared.place = {path.string(), place->at};
  }
  for (const Option& option : options) declared.settings.add(setting(option));
  return declared;
}

std::vector<Declaration> Program::inputs() const {
  std::vector<Declaration> inputs;
  for (const Statement& statement : script_.statements) {
    const auto* input = std::get_if<CreateInput>(&statement.body);
    if (input == nullptr) continue;
    Declaration& declared =
        inputs.emplace_back(declaration(input->name, input->place, input->options));
    declared.is_imported = statement.is_imported;
    if (input->columns) add_columns(*input->columns, declared);
    if (input->like) add_columns(find_type(script_, *input->like).columns, declared);
  }
  return inputs;
}

std::vector<Declaration> Program::declared_outputs() const {
  std::vector<Declaration> outputs;
  for (const Statement& statement : script_.statements) {
    if (const auto* output = std::get_if<CreateOutput>(&statement.body))
      outputs.push_back(declaration(output->name, output->place, output->options));
  }
  return outputs;
}

std::vector<BoundOutput> Program::outputs(std::span<const BoundInput> inputs, Query& query,
                                          NamedStreams* views) const {
  Environment names(&constants_);
  for (const BoundInput& input : inputs)
    names.define(input.name, with_declared_start(input.relation));
  for (const Statement& statement : script_.statements) {
    if (const auto* view = std::get_if<NamedQuery>(&statement.body))
      names.define(view->name, View{view, &names});
    if (const auto* macro = std::get_if<CreateMacro>(&statement.body))
      names.define(macro->name, Macro{macro, &names});
  }
  Binder binder(script_, extensions_, &query);
  std::vector<BoundOutput> outputs;
  for (const Statement& statement : script_.statements) {
    if (const auto* view = std::get_if<NamedQuery>(&statement.body))
      binder.named_stream(view->name, names);
    if (const auto* output = std::get_if<CreateOutput>(&statement.body)) {
      outputs.push_back({declaration(output->name, output->place, output->options),
                         binder.output(*output->query, names)});
    }
  }
  if (outputs.empty()) script_.end.fail("the script has no output; add a SELECT, or CREATE OUTPUT");
  for (const std::string& column : binder.ordered_strings().names()) {
    for (const BoundInput& input : inputs) {
      if (input.on_ordered) input.on_ordered(column);
    }
  }
  if (views != nullptr) *views = binder.views();
  return outputs;
}

}  // namespace whilst::sql
