#include "adapters/job/job.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "adapters/io/descriptor.hpp"
#include "adapters/job/alerts.hpp"
#include "engine/text/wording.hpp"

namespace whilst {
namespace {

Subscriber fan_out(std::vector<Subscriber> all) {
  if (all.size() == 1) return all[0];
  Subscriber joint{[all](const EventBatch& events) {
    for (const Subscriber& each : all) each.on_events(events);
  }};
  if (!all[0].on_cti) return joint;
  joint.on_cti = [all](Time cti) {
    for (const Subscriber& each : all) each.on_cti(cti);
  };
  return joint;
}

/// Those of the columns that a sink still has: it leaves out one that repeats a time which it
/// writes.
std::vector<std::size_t> same_columns(std::vector<std::size_t> columns, const Schema& all,
                                      const Schema& kept) {
  if (all.size() == kept.size()) return columns;
  std::vector<std::size_t> found;
  for (const std::size_t column : columns) {
    const auto same = std::ranges::find(kept, all[column]);
    if (same != kept.end()) found.push_back(static_cast<std::size_t>(same - kept.begin()));
  }
  return found;
}

}  // namespace

Job::Job(SourceText script, Bindings bindings)
    : bindings_(std::move(bindings)),
      program_(std::move(script), bindings_.constants, bindings_.extensions),
      inputs_(program_.inputs()) {}

void Job::bind(const Policy& policy) {
  if (policy.declare) policy.declare(inputs_);
  bindings_.apply_to_inputs(inputs_, program_);
  for (const sql::Declaration& input : inputs_) sources_.push_back(policy.make_source(input));
  if (policy.infer_schemas) policy.infer_schemas();

  std::vector<sql::BoundOutput> outputs = bind_outputs();
  for (const sql::Name& name : policy.shown) show(name, outputs);
  // What a pager's format says of the results holds too where a flag asks for another.
  std::vector<std::optional<std::string>> formats;
  for (sql::BoundOutput& output : outputs)
    formats.push_back(output.declaration.settings.text("format"));
  bindings_.apply_to_outputs(outputs, inputs_, policy.is_trial);
  if (policy.redirect) policy.redirect(outputs);
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    sql::Declaration& declared = outputs[i].declaration;
    const std::string format =
        lower_case(formats[i].value_or(declared.settings.text("format").value_or("")));
    const bool is_posted = declared.place && is_address(declared.place->text);
    auto key = merge_into_alerts(outputs[i], format,
                                 is_posted && format == "alertmanager" && policy.is_served);
    const Sinks sinks = policy.make_sinks(outputs[i], outputs);
    if (key)
      key =
          same_columns(*key, outputs[i].relation.stream.schema(), sinks.front()->stream().schema());
    add_output(sinks, std::move(key));
  }
}

std::vector<sql::BoundOutput> Job::bind_outputs() {
  for (std::size_t i = 0; i < sources_.size(); ++i) {
    bound_inputs_.push_back(sources_[i]->add_to(query_));
    bound_inputs_.back().relation.unlisted = inputs_[i].message_columns;
  }
  try {
    return program_.outputs(bound_inputs_, query_, &views_);
  } catch (const QueryError& error) {
    for (const auto& source : sources_) source->remark_on(error);
    throw;
  }
}

void Job::show(const sql::Name& name, std::vector<sql::BoundOutput>& outputs) const {
  std::vector<std::string> names;
  for (const sql::BoundOutput& output : outputs) {
    if (same_name(names.emplace_back(output.declaration.name.text), name.text)) return;
  }
  for (const auto& [view, stream] : named_streams()) {
    if (!same_name(names.emplace_back(view), name.text)) continue;
    outputs.push_back(
        {{{view, name.at}}, {stream, {}, false, std::vector(stream.schema().size(), name.at)}});
    return;
  }
  name.at.fail(fmt::format("no output or view {}{}", quote(name.text),
                           suggest(name.text, names, "there is")));
}

void Job::add_output(const Sinks& sinks, std::optional<std::vector<std::size_t>> key) {
  const Sink& first = *sinks.front();
  OutputOptions options = first.options();
  options.key = std::move(key);
  options.keeps_open_events |= std::ranges::any_of(sinks, &Sink::needs_open_events);
  first.name().at.blame([&] { query_.output(first.name().text, first.stream(), options); });
  std::vector<Subscriber> subscribers;
  for (const auto& sink : sinks) subscribers.push_back(sinks_.emplace_back(sink)->subscriber());
  if (subscribers[0].on_events)
    query_.subscribe(first.name().text, fan_out(std::move(subscribers)));
}

void Job::make_plan(const Planning& planning) {
  plan_ = detail::plan_with_views(query_, planning.options,
                                  planning.names_views ? views_ : sql::NamedStreams());
  is_optimized_ = planning.options.optimize;
  if (planning.generations) plan_ = reloadable(*plan_, *planning.generations);
  if (planning.is_live) plan_ = plan_->live();
  for (std::size_t i = 0; i < sources_.size(); ++i) sources_[i]->set_use(plan_->inputs()[i]);
}

sql::NamedStreams Job::named_streams() const {
  sql::NamedStreams all = views_;
  for (const sql::BoundInput& input : bound_inputs_)
    all.emplace_back(input.name.text, input.relation.stream);
  return all;
}

StoredScript Job::stored() const {
  StoredScript script = StoredScript::of(program_, bindings_);
  script.optimize = is_optimized_;
  for (std::size_t i = 0; i < inputs_.size(); ++i) {
    const InputSpec& spec = *plan().internals().recipe.inputs[i];
    StoredInput& input = script.inputs.emplace_back();
    input.name = spec.name;
    for (const Field& field : spec.schema) input.columns.emplace_back(field.name, field.type);
    input.time_columns = bound_inputs_[i].relation.time_columns;
    input.has_any_column = bound_inputs_[i].relation.has_any_column;
    input.set_options(spec.options);
    input.fingerprint = fingerprint_of(inputs_[i], program_);
    input.is_unread = sources_[i]->is_unread();
  }
  return script;
}

record::InputDescription description_of(const Source& source) {
  return source.is_unread() ? record::InputDescription() : source.describe();
}

std::vector<record::InputDescription> Job::describe_inputs() const {
  std::vector<record::InputDescription> inputs;
  for (const auto& source : sources_) inputs.push_back(description_of(*source));
  return inputs;
}

void Job::tell_of_unused_inputs(const Notify& notify) const {
  if (program_.describes()) return;
  for (const auto& source : sources_) {
    const sql::Declaration& input = source->declared();
    if (input.place && !input.is_imported && !source->use().used)
      notify(fmt::format("no output uses input {}", quote(source->name())));
  }
}

std::string place_of(const sql::BoundOutput& output) {
  const auto& place = output.declaration.place;
  return place ? place->text : std::string(kStandardPlace);
}

}  // namespace whilst
