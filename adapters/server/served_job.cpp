#include "adapters/server/served_job.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "adapters/connectors/file/file_source.hpp"
#include "adapters/connectors/file_inputs.hpp"
#include "adapters/connectors/folder/partitioned_files.hpp"
#include "adapters/connectors/registry.hpp"
#include "adapters/formats/json/json_encoders.hpp"
#include "adapters/job/host_input.hpp"
#include "adapters/options/connector_list.hpp"
#include "adapters/options/memory_plan.hpp"
#include "engine/text/wording.hpp"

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

constexpr std::string_view kEventStream = "events";

std::string place_text(const sql::Declaration& declared) {
  return declared.place ? declared.place->text : "";
}

void check_gauge_names(std::span<const ServedJob::Member> members) {
  std::set<std::string> names;
  for (const ServedJob::Member& member : members) {
    const auto* sink =
        dynamic_cast<const StreamingSink*>((member.model ? member.model : member.endpoint).get());
    if (sink == nullptr) continue;
    for (const std::string& gauge : sink->gauge_names()) {
      if (!names.insert(gauge).second)
        sink->name().at.fail(
            fmt::format("two gauges have the name {}; rename an output or a column", quote(gauge)));
    }
  }
}

}  // namespace

ServedJob::ServedJob(SourceText script, const Bindings& bindings, Options options)
    : options_(std::move(options)),
      job_(std::make_shared<Job>(std::move(script), bindings)),
      files_(std::make_unique<FileOutputs>(
          FileOutputs::Options{OutputFile::Mode::append, Shape::edge, &job_->extensions()})),
      file_marks_(options_.sinks_from != nullptr
                      ? options_.sinks_from->file_marks_
                      : std::make_shared<FileMarks>(*files_, options_.rejects)) {
  const auto infer_schemas = [this] {
    infer_all(job_->sources_of_kind<FileSource>());
    files_->protect(*job_);
  };
  job_->bind({.make_source = std::bind_front(&ServedJob::make_source, this),
              .infer_schemas = infer_schemas,
              .make_sinks = std::bind_front(&ServedJob::make_sinks, this),
              .is_served = true});
  job_->make_plan({options_.plan, true, false, options_.generations});
  job_->tell_of_unused_inputs(options_.notify);
  stored_ = job_->stored();
  for (std::size_t i = 0; i < stored_.inputs.size(); ++i) {
    Member& member = members_[i];
    Source& source = *member.as<Source>();
    if (member.is_new) source.set_read_columns(plan().inputs()[i]);
    stored_.inputs[i].is_unread = options_.stored != nullptr
                                      ? options_.stored->inputs[i].is_unread
                                      : source.is_unread() && !plan().inputs()[i].used;
    if (options_.stored != nullptr)
      stored_.inputs[i].fingerprint = options_.stored->inputs[i].fingerprint;
    if (!member.is_new && source.is_unread() && plan().inputs()[i].used)
      source.declared().name.at.fail(
          "no output has read this pipe so far, so using it needs a restart");
    // Only now does the model know how it is used.
    if (member.model && !source.can_become(*member.model)) {
      member = {member.key, member.name, member.place, member.model, true, true, nullptr, {job_}};
      member.as<Source>()->set_read_columns(plan().inputs()[i]);
    }
  }
  check_gauge_names(members_);
  find_leavers();
  list_endpoints();
}

const ServedJob::Member* ServedJob::find(const std::string& key, bool is_source) const {
  const auto is_it = [&](const Member& member) {
    return member.key == key && member.is_source == is_source;
  };
  const auto own = std::ranges::find_if(members_, is_it);
  if (own != members_.end()) return &*own;
  // One with a backlog is taken up again. The others have given up their addresses.
  const auto left = std::ranges::find_if(leavers_, is_it);
  return left != leavers_.end() && !is_source && left->endpoint->state() != nullptr ? &*left
                                                                                    : nullptr;
}

/// An earlier source that is to go on reading a file or a pipe, if there is one.
const ServedJob::Member* ServedJob::unchanged_file(const std::string& key,
                                                   const sql::Declaration& input) const {
  const ServedJob* earlier = options_.sources_from;
  const Member* old = earlier != nullptr ? earlier->find(key, true) : nullptr;
  if (old == nullptr || old->as<TextSource>() != nullptr) return nullptr;
  if (options_.takes_all_sources) return old;
  const StoredInput& before = *earlier->stored_.input(old->name);
  const bool is_same = before.fingerprint == fingerprint_of(input, job_->program());
  if (!is_same && is_pipe_place(old->place) && old->place == place_text(input))
    input.name.at.fail("this input reads a pipe, so a change to it needs a restart");
  return is_same && (!before.is_unread || is_pipe_place(old->place)) ? old : nullptr;
}

std::shared_ptr<Source> ServedJob::make_source(const sql::Declaration& input) {
  const Connector* connector = find_connector(all_connectors(), &Connector::make_source, input);
  Member member{key_of(connector != nullptr ? connector->name : "file", input.name.text),
                input.name.text, place_text(input), nullptr, true};
  if (const Member* old = unchanged_file(member.key, input)) {
    members_.push_back(*old);
    members_.back().is_new = false;
    return make_stand_in(input, *options_.sources_from->stored_.input(old->name),
                         old->as<Source>());
  }
  const SourceContext context{.extensions = &job_->extensions(),
                              .notify = options_.notify,
                              .names_files = job_->program().reads_file_names(),
                              .is_served = true,
                              .most_held = MemoryPlan(options_.memory_limit).held_text(),
                              .fingerprint = fingerprint_of(input, job_->program())};
  std::shared_ptr<Source> source;
  if (options_.stored != nullptr) {
    source = make_stand_in(input, *options_.stored->input(member.name));
  } else {
    source = connector != nullptr ? connector->make_source(input, context)
                                  : make_file_input(input, context);
  }
  member.endpoint = source;
  add(std::move(member),
      dynamic_cast<TextSource*>(source.get()) != nullptr ? options_.sources_from : nullptr);
  return source;
}

/// If the earlier job has one that can become it, that takes its place.
void ServedJob::add(Member member, const ServedJob* earlier) {
  const Member* old = earlier != nullptr ? earlier->find(member.key, member.is_source) : nullptr;
  if (old != nullptr && (member.is_source || old->endpoint->can_become(*member.endpoint))) {
    member.model = std::exchange(member.endpoint, old->endpoint);
    member.is_new = false;
    member.origins = old->origins;
    if (auto* sink = member.as<StreamingSink>())
      dynamic_cast<StreamingSink&>(*member.model).write_to(*sink);
  }
  const bool has_changed = member.is_source && old != nullptr &&
                           earlier->stored_.input(member.name)->fingerprint !=
                               fingerprint_of(job_->inputs()[members_.size()], job_->program());
  if (member.is_source && (member.is_new || has_changed)) member.origins.push_back(job_);
  members_.push_back(std::move(member));
}

Job::Sinks ServedJob::make_sinks(const sql::BoundOutput& output,
                                 std::span<const sql::BoundOutput> all) {
  sql::Declaration declared = output.declaration;
  const std::string& name = declared.name.text;
  const std::size_t queue_bytes = MemoryPlan(options_.memory_limit).output_queues() /
                                  (all.size() * (options_.has_http ? 2 : 1));
  Job::Sinks sinks;
  OutputFormat* format = nullptr;
  const Connector* connector = find_connector(all_connectors(), &Connector::make_sink, declared);
  if (is_at_address(declared) ||
      (connector != nullptr && (connector->is_placeless || connector->writes_folders))) {
    const bool shares_place = std::ranges::count(all, place_of(output), place_of) > 1;
    format = &formats_.emplace_back(
        connector->writes_folders
            ? format_of_folder(output, all, job_->extensions())
            : OutputFormat(output, {&job_->extensions(), Shape::edge, "", shares_place}));
    sinks.push_back(connector->make_sink(declared, {*format, queue_bytes}));
    add({key_of(connector->name, name), name, place_of(output), sinks[0], false},
        options_.sinks_from);
  } else {
    const auto file = files_->add(output, all);
    format = &file->format;
    sinks.push_back(file);
    add({key_of("file", name), name, place_of(output), file, false}, nullptr);
  }
  if (!options_.has_http) return sinks;
  RecordLayout layout = format->layout();
  layout.label.reset();
  sinks.push_back(std::make_shared<Broadcast>(
      *format, make_jsonl_encoder(std::move(layout)),
      Broadcast::Options{read_queue_limit(declared.settings, {*format, queue_bytes}), true}));
  add({key_of(kEventStream, name), name, "", sinks.back(), false}, options_.sinks_from);
  return sinks;
}

void ServedJob::find_leavers() {
  // By then no task that refers to one is left in a queue.
  constexpr auto kLongEnough = std::chrono::minutes(1);
  const auto now = std::chrono::steady_clock::now();
  const auto is_member = [&](const Member& old) {
    return std::ranges::count(members_, old.endpoint, &Member::endpoint) > 0;
  };
  for (const bool is_source : {true, false}) {
    const ServedJob* earlier = is_source ? options_.sources_from : options_.sinks_from;
    if (earlier == nullptr) continue;
    for (const Member& old : earlier->members_) {
      if (old.is_source != is_source || is_member(old) ||
          old.as<FileOutputs::FileSink>() != nullptr)
        continue;
      leavers_.push_back(old);
      leavers_.back().is_new = true;
      leavers_.back().left_at = now;
    }
    for (const Member& old : earlier->leavers_) {
      const bool is_done = now - old.left_at > kLongEnough && !old.endpoint->has_unsent();
      if (old.is_source != is_source || is_member(old) || is_done) continue;
      leavers_.push_back(old);
      leavers_.back().is_new = false;
    }
  }
}

void ServedJob::forget_idle_leavers() {
  std::erase_if(leavers_, [](const Member& old) {
    return old.is_source || old.endpoint->state() == nullptr;
  });
  list_endpoints();
}

void ServedJob::list_endpoints() {
  endpoints_.clear();
  sinks_.clear();
  for (const std::vector<Member>* some : {&members_, &leavers_}) {
    for (const Member& member : *some) {
      if (!member.is_source) sinks_.push_back(member.as<Sink>());
      if (!member.is_source || some == &members_) endpoints_.push_back(member.endpoint.get());
    }
  }
}

std::vector<Broadcast*> ServedJob::event_streams() const {
  std::vector<Broadcast*> streams;
  for (const Member& member : members_) {
    if (member.key == key_of(kEventStream, member.name)) streams.push_back(member.as<Broadcast>());
  }
  return streams;
}

std::vector<TextSource*> ServedJob::posted_inputs() const {
  std::vector<TextSource*> inputs;
  for (const Member& member : members_) {
    auto* input = member.as<TextSource>();
    if (input != nullptr && input->takes_posts()) inputs.push_back(input);
  }
  return inputs;
}

void ServedJob::update_members() {
  for (std::size_t i = 0; i < members_.size(); ++i) {
    const Member& member = members_[i];
    if (member.model) member.endpoint->become(*member.model);
    if (member.is_source) member.as<Source>()->set_read_columns(plan().inputs()[i]);
  }
}

std::vector<record::InputDescription> ServedJob::describe_inputs() {
  std::vector<record::InputDescription> inputs;
  for (std::size_t i = 0; i < stored_.inputs.size(); ++i) {
    Member& member = members_[i];
    const Endpoint& latest = member.model ? *member.model : *member.endpoint;
    if (!member.description)
      member.description = description_of(dynamic_cast<const Source&>(latest));
    inputs.push_back(*member.description);
  }
  return inputs;
}

std::vector<Participant> ServedJob::participants() {
  std::vector<Participant> all = {{kNotesOfFiles, file_marks_.get(), "", kNotesOfFiles}};
  for (const Member& member : members_) {
    Checkpointed* state = member.endpoint->state();
    if (state == nullptr) continue;
    const auto* posted = member.as<TextSource>();
    all.push_back(member.is_source
                      ? Participant{member.key, state, member.name, posted ? posted->notes() : ""}
                      : Participant{member.key, state, "", member.name});
  }
  for (const Member& old : leavers_) {
    Checkpointed* state = old.is_source ? nullptr : old.endpoint->state();
    if (state != nullptr) all.push_back({old.key, state, "", old.name});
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
