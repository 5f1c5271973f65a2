#include "adapters/batch/earlier_scripts.hpp"

#include "adapters/job/host_input.hpp"

namespace whilst {

/// The policy needs no `make_source`.
std::unique_ptr<Job> EarlierScripts::make_job(const record::RunDescription& run,
                                              Job::Policy policy) const {
  const auto stored = Unpacker(run.script).take<StoredScript>();
  Bindings bindings = stored.bindings(bindings_.extensions);
  bindings.outputs.clear();
  std::ranges::copy(bindings_.for_every_output, std::back_inserter(bindings.for_every_output));
  auto job = std::make_unique<Job>(stored.source(last_.program().source().folder), bindings);
  policy.make_source = [&](const sql::Declaration& input) -> std::shared_ptr<Source> {
    const auto recorded =
        std::ranges::find(run.inputs, input.name.text, &record::InputDescription::name);
    if (recorded == run.inputs.end()) return make_stand_in(input, *stored.input(input.name.text));
    return std::make_shared<record::RecordedInput>(
        input, *recorded,
        SourceContext{.extensions = &job->extensions(),
                      .notify = [](const std::string& /*said_by_the_server*/) {},
                      .names_files = job->program().reads_file_names(),
                      .is_served = true});
  };
  policy.is_trial = true;
  job->bind(policy);
  job->make_plan({{stored.optimize}, true, false, run.generations});
  return job;
}

bool EarlierScripts::can_be_followed() const {
  if (playback_.changes_of_script().empty()) return false;
  std::deque<OutputFormat> formats;
  const auto make_sinks = [&](const sql::BoundOutput& output,
                              std::span<const sql::BoundOutput> /*all*/) {
    formats.emplace_back(
        output, OutputFormat::Context{&bindings_.extensions, Shape::edge, "", false, true});
    return Job::Sinks{std::make_shared<Sink>(formats.back())};
  };
  const record::Recording::Part& part =
      playback_.recording().segments()[playback_.changes_of_script().back()];
  try {
    const auto served = make_job(*part.run, {.make_source = nullptr, .make_sinks = make_sinks});
    return is_same_query(served->plan().internals(), last_.plan().internals());
  } catch (const QueryError&) {
    // It needs a plugin that this one does without.
    return false;
  }
}

std::vector<record::Playback::Stage> EarlierScripts::bind(FileOutputs& outputs,
                                                          const std::optional<sql::Name>& others) {
  std::map<std::string, std::string> places;
  for (const auto& sink : outputs.sinks()) places[sink->name().text] = sink->place;
  const auto redirect = [&](std::span<sql::BoundOutput> all) {
    for (sql::BoundOutput& output : all) {
      const sql::Name& name = output.declaration.name;
      output.declaration.place = others;
      if (places.contains(name.text)) output.declaration.place = {places.at(name.text), name.at};
    }
  };
  const auto make_sinks = [&](const sql::BoundOutput& output,
                              std::span<const sql::BoundOutput> all) {
    return Job::Sinks{outputs.add(output, all)};
  };
  std::vector<record::Playback::Stage> stages;
  const std::vector<std::size_t> segments = playback_.changes_of_script();
  for (const std::size_t segment : segments) {
    const record::RunDescription& run = *playback_.recording().segments()[segment].run;
    if (segment == segments.back()) {
      stages.push_back({&last_, reloadable(last_.plan(), run.generations), segment});
    } else {
      jobs_.push_back(
          make_job(run, {.make_source = nullptr, .redirect = redirect, .make_sinks = make_sinks}));
      stages.push_back({jobs_.back().get(), jobs_.back()->plan(), segment});
    }
  }
  return stages;
}

}  // namespace whilst
