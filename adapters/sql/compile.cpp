#include <whilst/sql.hpp>

#include "adapters/sql/script.hpp"

namespace whilst {
namespace {

void refuse_place(const sql::Declaration& declared) {
  if (declared.place) {
    declared.place->at.fail("in a host program, data comes from producers and goes to subscribers");
  }
}

sql::BoundInput add_input(Query& query, sql::Declaration declared) {
  refuse_place(declared);
  if (!declared.columns) {
    declared.name.at.fail("in a host program an input needs a column list, as in (host STRING)");
  }
  InputOptions options = read_input_options(declared.settings);
  options.time =
      declared.settings
          .choice<TimeKind>("unit", {{"ticks", TimeKind::ticks}, {"ns", TimeKind::calendar}})
          .value_or(TimeKind::any);
  const std::optional<InputShape> shape = read_input_shape(declared.settings);
  if (shape == InputShape::table) options.time = TimeKind::timeless;
  options.points = shape == InputShape::point;
  declared.settings.refuse_unknown("an input of a host program");
  return {declared.name, {declared.name.at.blame([&] {
            return query.input(declared.name.text, *declared.columns, options);
          })}};
}

}  // namespace

Query compile(std::string_view script, std::string_view name,
              const std::map<std::string, Value>& constants) {
  const sql::Script syntax = sql::parse({std::string(name), std::string(script)});
  std::vector<sql::Override> overrides;
  for (const auto& [constant, value] : constants) overrides.push_back({{constant, {}}, value});
  const sql::Environment declared_values = sql::declared_constants(syntax, overrides);
  Query query;
  std::vector<sql::BoundInput> inputs;
  for (const auto& declared : sql::declared_inputs(syntax, declared_values))
    inputs.push_back(add_input(query, declared));
  for (sql::BoundOutput& output : sql::bind_outputs(syntax, declared_values, inputs, query)) {
    sql::Declaration& declared = output.declaration;
    refuse_place(declared);
    const OutputOptions options = read_output_options(declared.settings);
    declared.settings.refuse_unknown("an output of a host program");
    declared.name.at.blame(
        [&] { query.output(declared.name.text, output.relation.stream, options); });
  }
  return query;
}

}  // namespace whilst
