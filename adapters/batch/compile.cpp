#include <whilst/sql.hpp>

#include "adapters/batch/batch_job.hpp"
#include "adapters/sql/host_input.hpp"

namespace whilst {
namespace {

sql::BoundInput add_input(Query& query, sql::Declaration declared) {
  const InputOptions options = sql::read_host_options(declared);
  return {declared.name, {declared.name.at.blame([&] {
            return query.input(declared.name.text, *declared.columns, options);
          })}};
}

SourceText source_of(std::string_view script, const ScriptOptions& options) {
  return {options.name, std::string(script), std::filesystem::path(options.name).parent_path()};
}

std::vector<sql::Override> overrides_of(const ScriptOptions& options) {
  std::vector<sql::Override> overrides;
  for (const auto& [name, value] : options.constants) overrides.push_back({{name, {}}, value});
  return overrides;
}

}  // namespace

Stats run_script(std::string_view script, const ScriptOptions& options) {
  const Notify notify =
      options.on_notice ? options.on_notice : [](const std::string& /*notice*/) {};
  Bindings bindings;
  bindings.constants = overrides_of(options);
  bindings.extensions = options.extensions;
  BatchOptions run;
  run.on_reject = [&](const Reject& reject) { notify(reject.message()); };
  return BatchJob(source_of(script, options), bindings, {.observer = {notify}}).run(run);
}

Query compile(std::string_view script, const ScriptOptions& options) {
  const sql::Program program(source_of(script, options), overrides_of(options), options.extensions);
  Query query;
  std::vector<sql::BoundInput> inputs;
  for (const sql::Declaration& declared : program.inputs())
    inputs.push_back(add_input(query, declared));
  for (sql::BoundOutput& output : program.outputs(inputs, query)) {
    sql::Declaration& declared = output.declaration;
    sql::drop_options_of_place(declared);
    const OutputOptions own = read_output_options(declared.settings);
    declared.settings.refuse_unknown("an output of a host program");
    declared.name.at.blame([&] { query.output(declared.name.text, output.relation.stream, own); });
  }
  return query;
}

}  // namespace whilst
