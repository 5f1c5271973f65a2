#include "adapters/server/served_job.hpp"

#include <algorithm>

#include "adapters/connectors/file/file_source.hpp"
#include "adapters/connectors/registry.hpp"
#include "adapters/formats/json/json_encoders.hpp"
#include "adapters/options/connector_list.hpp"
#include "adapters/options/memory_plan.hpp"

namespace whilst {

#define WHILST_DECLARE_CONNECTOR(describe, ...) Connector describe();
#define WHILST_DESCRIBE_CONNECTOR(describe, ...) describe(),

WHILST_SERVER_CONNECTORS(WHILST_DECLARE_CONNECTOR)

namespace serve {
namespace {

std::span<const Connector> all_connectors() {
  static const std::vector<Connector> connectors = [] {
    std::vector<Connector> all = {WHILST_SERVER_CONNECTORS(WHILST_DESCRIBE_CONNECTOR)};
    all.insert(all.begin(), library_connectors().begin(), library_connectors().end());
    return all;
  }();
  return connectors;
}

std::string key_of(std::string_view connector, const std::string& name) {
  return std::string(connector) + '/' + name;
}

bool is_at_address(const sql::Declaration& declared) {
  return declared.place && is_address(declared.place->text);
}

}  // namespace

ServedJob::ServedJob(SourceText script, const Bindings& bindings, Options options)
    : options_(std::move(options)),
      job_(std::move(script), bindings),
      files_({OutputFile::Mode::append, Shape::edge, &job_.extensions()}),
      file_marks_(files_, options_.rejects) {
  const auto infer_schemas = [this] {
    infer_all(job_.sources_of_kind<FileSource>());
    files_.protect(job_);
  };
  job_.bind({.make_source = std::bind_front(&ServedJob::make_source, this),
             .infer_schemas = infer_schemas,
             .make_sinks = std::bind_front(&ServedJob::make_sinks, this)});
  job_.make_plan({options_.plan, true});
  job_.tell_of_unused_inputs(options_.notify);
  for (const auto& source : job_.sources()) endpoints_.push_back(source.get());
  for (const auto& sink : job_.sinks()) endpoints_.push_back(sink.get());
}

std::shared_ptr<Source> ServedJob::make_source(const sql::Declaration& input) {
  const SourceContext context{.extensions = &job_.extensions(),
                              .notify = options_.notify,
                              .names_files = job_.program().reads_file_names(),
                              .is_served = true,
                              .most_held = MemoryPlan(options_.memory_limit).held_text()};
  const Connector* connector = find_connector(all_connectors(), &Connector::make_source, input);
  const std::shared_ptr<Source> source = connector != nullptr
                                             ? connector->make_source(input, context)
                                             : std::make_shared<FileSource>(input, context);
  keys_[source.get()] = key_of(connector != nullptr ? connector->name : "file", source->name());
  return source;
}

Job::Sinks ServedJob::make_sinks(const sql::BoundOutput& output,
                                 std::span<const sql::BoundOutput> all) {
  sql::Declaration declared = output.declaration;
  const std::size_t queue_bytes = MemoryPlan(options_.memory_limit).output_queues() /
                                  (all.size() * (options_.has_http ? 2 : 1));
  Job::Sinks sinks;
  OutputFormat* format = nullptr;
  if (is_at_address(declared)) {
    const bool shares_place = std::ranges::count(all, place_of(output), place_of) > 1;
    format = &formats_.emplace_back(
        output, OutputFormat::Context{&job_.extensions(), Shape::edge, "", shares_place});
    const Connector& connector = *find_connector(all_connectors(), &Connector::make_sink, declared);
    sinks.push_back(connector.make_sink(declared, {*format, queue_bytes}));
    keys_[sinks[0].get()] = key_of(connector.name, declared.name.text);
  } else {
    const auto file = files_.add(output, all);
    format = &file->format;
    sinks.push_back(file);
  }
  if (!options_.has_http) return sinks;
  RecordLayout layout = format->layout();
  layout.label.reset();
  const auto stream = std::make_shared<Broadcast>(
      *format, make_jsonl_encoder(std::move(layout)),
      Broadcast::Options{read_queue_limit(declared.settings, {*format, queue_bytes}), true});
  event_streams_.push_back(stream.get());
  sinks.push_back(stream);
  return sinks;
}

std::vector<Participant> ServedJob::participants() {
  std::vector<Participant> all = {{"files/", &file_marks_}};
  for (std::size_t input = 0; input < job_.sources().size(); ++input) {
    Source& source = *job_.sources()[input];
    if (Checkpointed* state = source.state()) all.push_back({keys_.at(&source), state, input});
  }
  for (const auto& sink : job_.sinks()) {
    if (Checkpointed* state = sink->state())
      all.push_back({keys_.at(sink.get()), state, std::nullopt, sink->name().text});
  }
  return all;
}

std::vector<Undelivered> ServedJob::abandon(const std::string& key, const Snapshot& part,
                                            StateStore& store) {
  const std::size_t slash = key.find('/');
  const auto connector =
      std::ranges::find(all_connectors(), key.substr(0, slash), &Connector::name);
  if (connector == all_connectors().end() || !connector->abandon) return {};
  return connector->abandon(key.substr(slash + 1), part, store);
}

bool has_address(SourceText script, const Bindings& bindings) {
  const sql::Program program(std::move(script), bindings.constants, bindings.extensions);
  std::vector<sql::Declaration> inputs = program.inputs();
  bindings.apply_to_inputs(inputs, program);
  return std::ranges::any_of(inputs, is_at_address) ||
         std::ranges::any_of(program.declared_outputs(), is_at_address);
}

}  // namespace serve
}  // namespace whilst
