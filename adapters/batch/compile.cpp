#include <whilst/sql.hpp>

#include "adapters/batch/batch_job.hpp"
#include "adapters/job/host_input.hpp"

namespace whilst {
namespace {

std::shared_ptr<Source> make_host_source(sql::Declaration declared) {
  InputOptions options = read_host_options(declared);
  return std::make_shared<HostSource>(std::move(declared), std::move(options));
}

Job::Sinks make_host_sink(sql::BoundOutput output, std::span<const sql::BoundOutput> /*all*/) {
  sql::Declaration& declared = output.declaration;
  drop_options_of_place(declared);
  const OutputOptions options = read_output_options(declared.settings);
  declared.settings.refuse_unknown("an output of a host program");
  return {std::make_shared<Sink>(declared.name, output.relation.stream, options)};
}

SourceText source_of(std::string_view script, const ScriptOptions& options) {
  return {options.name, std::string(script), std::filesystem::path(options.name).parent_path()};
}

Bindings bindings_of(const ScriptOptions& options) {
  Bindings bindings;
  for (const auto& [name, value] : options.constants)
    bindings.constants.push_back({{name, {}}, value});
  bindings.extensions = options.extensions;
  return bindings;
}

Stats run_with(std::string_view script, const ScriptOptions& options, BatchSetup setup) {
  setup.observer.notify =
      options.on_notice ? options.on_notice : [](const std::string& /*notice*/) {};
  for (const auto& [name, frame] : options.frames) setup.frames.push_back({name, frame});
  BatchOptions run;
  run.on_reject = [&](const Reject& reject) { setup.observer.notify(reject.message()); };
  return BatchJob(source_of(script, options), bindings_of(options), setup).run(run);
}

}  // namespace

Stats run_script(std::string_view script, const ScriptOptions& options) {
  return run_with(script, options, {.observer = {}});
}

std::map<std::string, DataFrame> run_to_frames(std::string_view script,
                                               const ScriptOptions& options) {
  std::map<std::string, DataFrame> frames;
  run_with(script, options,
           {.observer = {}, .on_frame = [&](const OutputFormat& output, DataFrame frame) {
              frames.emplace(output.name().text, std::move(frame));
            }});
  return frames;
}

Query compile(std::string_view script, const ScriptOptions& options) {
  Job job(source_of(script, options), bindings_of(options));
  job.bind({.make_source = make_host_source, .make_sinks = make_host_sink});
  return job.query();
}

}  // namespace whilst
