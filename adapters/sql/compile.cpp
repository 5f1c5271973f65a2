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
  if (read_input_shape(declared.settings) == InputShape::table) options.time = TimeKind::timeless;
  declared.settings.refuse_unknown("an input of a host program");
  return {declared.name, {declared.name.at.blame([&] {
            return query.input(declared.name.text, *declared.columns, options);
          })}};
}

}  // namespace

Query compile(std::string_view script, std::string_view name) {
  const sql::Script syntax = sql::parse({std::string(name), std::string(script)});
  Query query;
  std::vector<sql::BoundInput> inputs;
  for (const auto& declared : sql::declared_inputs(syntax))
    inputs.push_back(add_input(query, declared));
  for (sql::BoundOutput& output : sql::bind_outputs(syntax, inputs)) {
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
