#include "adapters/job/job.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "adapters/io/descriptor.hpp"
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
  bindings_.apply_to_outputs(outputs, inputs_);
  if (policy.redirect) policy.redirect(outputs);
  for (const sql::BoundOutput& output : outputs) add_output(policy.make_sinks(output, outputs));
}

std::vector<sql::BoundOutput> Job::bind_outputs() {
  std::vector<sql::BoundInput> inputs;
  for (const auto& source : sources_) inputs.push_back(source->add_to(query_));
  try {
    return program_.outputs(inputs, query_, &views_);
  } catch (const QueryError& error) {
    for (const auto& source : sources_) source->remark_on(error);
    throw;
  }
}

void Job::add_output(const Sinks& sinks) {
  const Sink& first = *sinks.front();
  OutputOptions options = first.options();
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
  if (planning.is_live) plan_ = plan_->live();
  for (std::size_t i = 0; i < sources_.size(); ++i) sources_[i]->set_use(plan_->inputs()[i]);
}

std::vector<record::InputDescription> Job::describe_inputs() const {
  std::vector<record::InputDescription> inputs;
  for (const auto& source : sources_) {
    // A file that no output uses is not read, while senders are heard all the same.
    const bool is_read =
        source->use().used || dynamic_cast<const PulledSource*>(source.get()) == nullptr;
    inputs.push_back(is_read ? source->describe() : record::InputDescription());
  }
  return inputs;
}

void Job::tell_of_unused_inputs(const Notify& notify) const {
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
