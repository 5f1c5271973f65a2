#include "adapters/server/served_script.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "adapters/job/feeder.hpp"
#include "adapters/live/limits.hpp"
#include "engine/text/wording.hpp"

namespace whilst::serve {
namespace {

bool is_at_address(const sql::Declaration& declared) {
  return declared.place && is_address(declared.place->text);
}

ServedOutput read_delivery(sql::Declaration& declared) {
  ServedOutput output{declared.name.text};
  Settings& settings = declared.settings;
  output.queue_bytes = settings.bytes("queue_limit").value_or(kUsualQueueBytes);
  if (const Setting* headers = settings.find("headers")) output.headers = *headers;
  if (const Setting* file = settings.find("ca_file"))
    output.authorities_file = (file->value_at.folder() / file->value).string();
  if (!is_at_address(declared)) return output;
  output.address = address_at(*declared.place);
  output.place_at = declared.place->at;
  if (output.address->scheme == net::Address::Scheme::udp)
    output.place_at.fail("an output needs subscribers who connect: use tcp://, tls:// or unix://");
  return output;
}

void check_format(const ServedOutput& output) {
  if (output.format->is_jsonl()) return;
  if (output.address->is_http()) output.place_at.fail("a webhook's format is 'jsonl'");
  if (!output.format->is_delimited())
    output.place_at.fail("a socket's format is 'jsonl', 'csv' or 'tsv'");
}

Subscriber subscriber_of(ServedOutput& output) {
  Subscriber subscriber{[&output](const EventBatch& events) {
    if (output.to_file.on_events) output.to_file.on_events(events);
    for (Outlet* outlet : output.outlets) outlet->write(events);
  }};
  if (!output.format->layout().ctis) return subscriber;
  subscriber.on_cti = [&output](Time cti) {
    if (output.to_file.on_cti) output.to_file.on_cti(cti);
    if (cti == kForever) return;
    for (Outlet* outlet : output.outlets) outlet->write_cti(cti);
  };
  return subscriber;
}

}  // namespace

ServedScript::ServedScript(SourceText script, const Bindings& bindings, const Options& options)
    : extensions_(bindings.extensions),
      program_(std::move(script), bindings.constants, extensions_),
      files_({OutputFile::Mode::append, Shape::edge, &extensions_}) {
  files_.protect(program_);
  std::vector<sql::Declaration> declared = program_.inputs();
  bindings.apply_to_inputs(declared, program_);
  Query query;
  const std::vector<sql::BoundInput> inputs = add_inputs(declared, query, options);
  std::vector<sql::BoundOutput> outputs = program_.outputs(inputs, query);
  bindings.apply_to_outputs(outputs, declared);

  for (const sql::BoundOutput& bound : outputs) {
    ServedOutput& output = add_output(bound, outputs);
    const std::size_t queues = outputs.size() * (options.has_http ? 2 : 1);
    output.queue_bytes =
        std::min(output.queue_bytes, MemoryPlan(options.memory_limit).output_queues() / queues);
    if (output.address && output.address->is_http())
      output.outbox = std::make_unique<Outbox>(output.name, output.queue_bytes);
    OutputOptions own = output.format->options();
    own.keeps_open_events = options.has_http || (output.address && !output.address->is_http());
    bound.declaration.name.at.blame([&] { query.output(output.name, bound.relation.stream, own); });
    query.subscribe(output.name, subscriber_of(output));
  }
  plan_ = query.plan(options.plan).live();
  for (SocketInput& input : socket_inputs_) input.set_use(use_of(input.name()));
  for (const sql::Declaration& input : declared) {
    if (input.place && !input.is_imported && !use_of(input.name.text).used)
      options.notify(fmt::format("no output uses input {}", quote(input.name.text)));
  }
}

const InputUse& ServedScript::use_of(const std::string& input) const {
  return *std::ranges::find(plan().inputs(), input, &InputUse::name);
}

record::RunDescription ServedScript::describe() const {
  record::RunDescription run{true, std::vector<record::InputDescription>(plan().inputs().size())};
  const auto add = [&](const auto& input) {
    run.inputs[static_cast<std::size_t>(&use_of(input.name()) - plan().inputs().data())] =
        input.describe();
  };
  std::ranges::for_each(socket_inputs_, add);
  std::ranges::for_each(reloaded_files_, add);
  for (const FileSource& source : sources_) {
    if (use_of(source.name()).used) add(source);
  }
  return run;
}

std::vector<sql::BoundInput> ServedScript::add_inputs(std::vector<sql::Declaration> declared,
                                                      Query& query, const Options& options) {
  const SourceContext context{.extensions = &extensions_,
                              .notify = options.notify,
                              .names_files = program_.reads_file_names(),
                              .is_served = true,
                              .most_held = MemoryPlan(options.memory_limit).held_text()};
  std::vector<std::function<sql::BoundInput()>> adders;
  const auto add_later = [&](auto& input) {
    adders.emplace_back([&input, &query] { return input.add_to(query); });
  };
  std::vector<FileSource*> to_survey;
  for (sql::Declaration& input : declared) {
    if (!input.place || is_at_address(input)) {
      add_later(socket_inputs_.emplace_back(input, extensions_));
    } else if (input.settings.find("reload") != nullptr) {
      add_later(reloaded_files_.emplace_back(input, context));
      files_.protect(input.name.text, reloaded_files_.back().files());
    } else {
      add_later(*to_survey.emplace_back(&sources_.emplace_back(input, context)));
      files_.protect(input.name.text, sources_.back().files());
    }
  }
  for (FileSource* source : to_survey) source->open();
  survey_all(to_survey);
  std::vector<sql::BoundInput> bound;
  for (const auto& add : adders) bound.push_back(add());
  return bound;
}

ServedOutput& ServedScript::add_output(sql::BoundOutput output,
                                       std::span<const sql::BoundOutput> all) {
  ServedOutput& served = outputs_.emplace_back(read_delivery(output.declaration));
  if (!served.address) {
    FileOutputs::Sink& sink = files_.add(output, all);
    served.format = &sink.format;
    served.to_file = sink.subscriber();
    return served;
  }
  const bool shares_webhook =
      served.address->is_http() && std::ranges::count(all, place_of(output), place_of) > 1;
  served.format = &address_formats_.emplace_back(
      std::move(output), OutputFormat::Context{&extensions_, Shape::edge, "", shares_webhook});
  check_format(served);
  return served;
}

net::Address address_at(const sql::Name& place) {
  net::Address address = place.at.blame([&] { return net::Address::parse(place.text); });
  if (address.scheme == net::Address::Scheme::unix_socket)
    address.path = (place.at.folder() / address.path).string();
  return address;
}

bool has_address(SourceText script, const Bindings& bindings) {
  const sql::Program program(std::move(script), bindings.constants, bindings.extensions);
  std::vector<sql::Declaration> inputs = program.inputs();
  bindings.apply_to_inputs(inputs, program);
  return std::ranges::any_of(inputs, is_at_address) ||
         std::ranges::any_of(program.declared_outputs(), is_at_address);
}

}  // namespace whilst::serve
