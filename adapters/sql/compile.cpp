#include <whilst/sql.hpp>

#include "adapters/files/replay.hpp"
#include "adapters/sql/script.hpp"

namespace whilst {
namespace {

/// The host takes the place of every file and address, so a script that is served elsewhere need
/// not change.
void drop_options_of_place(sql::Declaration& declared) {
  if (!declared.place) return;
  for (const char* name : {"format", "encoding", "rows", "delimiter", "header", "skip", "null",
                           "decimal_mark", "time_format", "time_zone", "reload", "ctis",
                           "escape_formulas", "queue_limit", "headers", "ca_file"}) {
    declared.settings.remove(name);
  }
}

sql::BoundInput add_input(Query& query, sql::Declaration declared) {
  const bool is_reloaded = declared.settings.find("reload") != nullptr;
  drop_options_of_place(declared);
  if (!declared.columns) {
    declared.name.at.fail("in a host program an input needs a column list, as in (host STRING)");
  }
  InputOptions options = read_input_options(declared.settings);
  options.time =
      declared.settings
          .choice<TimeKind>("unit", {{"ticks", TimeKind::ticks}, {"ns", TimeKind::calendar}})
          .value_or(TimeKind::any);
  const std::optional<InputShape> shape = read_input_shape(declared.settings);
  if (is_reloaded) {
    options.advance = Advance::clock;
    options.late = Late::adjust;
  } else if (shape == InputShape::table) {
    options.time = TimeKind::timeless;
  }
  options.points = shape == InputShape::point;
  for (const char* name : {"time", "start"}) {
    const Setting* time = declared.settings.find(name);
    if (time != nullptr && !time->is_arrival)
      time->name_at.fail("in a host program, producers give the times, unless it is `arrival()`");
  }
  declared.settings.refuse_unknown("an input of a host program");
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
  ReplayOptions run;
  run.on_reject = [&](const Reject& reject) { notify(reject.message()); };
  return Replay(source_of(script, options), bindings, {.listener = {notify}}).run(run);
}

Query compile(std::string_view script, const ScriptOptions& options) {
  const sql::Program program(source_of(script, options), overrides_of(options), options.extensions);
  Query query;
  std::vector<sql::BoundInput> inputs;
  for (const sql::Declaration& declared : program.inputs())
    inputs.push_back(add_input(query, declared));
  for (sql::BoundOutput& output : program.outputs(inputs, query)) {
    sql::Declaration& declared = output.declaration;
    drop_options_of_place(declared);
    const OutputOptions own = read_output_options(declared.settings);
    declared.settings.refuse_unknown("an output of a host program");
    declared.name.at.blame([&] { query.output(declared.name.text, output.relation.stream, own); });
  }
  return query;
}

}  // namespace whilst
