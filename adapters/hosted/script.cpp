#include "adapters/hosted/script.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "adapters/connectors/file_inputs.hpp"
#include "adapters/job/flags.hpp"
#include "adapters/job/host_input.hpp"
#include "adapters/job/message_text.hpp"
#include "engine/plan/input_node.hpp"
#include "engine/plan/planner.hpp"
#include "engine/store/frames.hpp"
#include "engine/store/pack.hpp"
#include "engine/text/wording.hpp"

namespace whilst::hosted {
namespace {

constexpr StoredFormat kQueryFormat{"compiled query", "WHILSTQY", 1};
constexpr std::string_view kFileScheme = "file://";
/// Flink's own limit.
constexpr std::size_t kMostKeyGroups = 32'768;

SourceText text_of(const ScriptSource& source) {
  return {source.name, source.text,
          (std::filesystem::path(source.folder) / source.name).parent_path()};
}

void make_absolute(std::vector<Bindings::Place>& places, const std::filesystem::path& folder) {
  for (auto& [name, place] : places) {
    if (place.text != kStandardPlace && !is_address(place.text))
      place.text = (folder / file_place(place)).string();
  }
}

InputOptions read_topic_options(sql::Declaration& declared, std::vector<sql::TimeColumn>& times) {
  const EndlessText text = text_of_messages(declared, Extensions(), true);
  if (!declared.columns)
    declared.name.at.fail("here a topic needs a column list, as in (host STRING)");
  times = text.times.columns();
  InputOptions options = text.options;
  options.time = text.times.kind;
  return options;
}

class HostSink : public Sink {
 public:
  HostSink(const OutputFormat& format, Subscriber subscriber)
      : Sink(format), subscriber_(std::move(subscriber)) {}

  Subscriber subscriber() override { return subscriber_; }

 private:
  Subscriber subscriber_;
};

}  // namespace

std::string ScriptSource::to_bytes() const {
  std::string bytes = heading_of(kQueryFormat);
  append_frame(pack(*this), bytes);
  return bytes;
}

ScriptSource ScriptSource::from_bytes(std::string_view bytes) {
  return Unpacker(FrameReader(kQueryFormat, bytes).next()).take<ScriptSource>();
}

Script::Flags Script::read_flags(const ScriptSource& source) {
  Flags flags;
  for (auto next = source.flags.begin(); next != source.flags.end();) {
    const std::string& flag = *next++;
    const bool has_value = flag != "--sorted";
    if (has_value && next == source.flags.end())
      throw QueryError(fmt::format("the flag {} has no value", quote(flag)));
    const std::string value = has_value ? *next++ : "true";
    if (flag == "--feed") {
      flags.fed.push_back({value, Location::of_argument(flag, value)});
    } else {
      add_flag(flags.bindings, flag, value);
    }
  }
  for (auto& [name, place] : flags.bindings.inputs) {
    if (place.text.starts_with(kFileScheme)) place.text.erase(0, kFileScheme.size());
    if (is_address(place.text) && !is_topic(place))
      place.at.fail("an input's place is a topic, or a path that the reader can open");
  }
  flags.given_inputs = flags.bindings.inputs;
  make_absolute(flags.bindings.inputs, source.folder);
  make_absolute(flags.bindings.outputs, source.folder);
  return flags;
}

Script::Script(ScriptSource source, Options options)
    : source_(std::move(source)),
      options_(std::move(options)),
      flags_(read_flags(source_)),
      job_(text_of(source_), flags_.bindings) {
  job_.bind({.make_source =
                 [this](const sql::Declaration& input) {
                   return has_files(input) ? add_files(input) : add_fed(input);
                 },
             .make_sinks = [this](const sql::BoundOutput& output,
                                  auto /*all*/) { return add_output(output); }});
  for (const sql::Name& fed : flags_.fed) {
    const auto is_it = [&](const auto& input) { return same_name(input.name.text, fed.text); };
    if (std::ranges::none_of(job_.inputs(), is_it)) fed.at.fail("no input " + quote(fed.text));
  }
  job_.make_plan({});
  grouping_ = detail::find_key_grouping(plan());
  give_notices();
}

/// Whether `whilst run` would know its files by relative paths.
bool Script::is_relative(const sql::Declaration& declared) const {
  if (!declared.place->text.starts_with((std::filesystem::path(source_.folder) / "").string()))
    return false;
  for (const auto& [name, place] : flags_.given_inputs) {
    if (same_name(name, declared.name.text)) return !place.text.starts_with('/');
  }
  const auto is_written_so = [&](const sql::Declaration& written) {
    return same_name(written.name.text, declared.name.text) &&
           !written.place->text.starts_with('/');
  };
  return !source_.name.starts_with('/') &&
         std::ranges::any_of(job_.program().inputs(), is_written_so);
}

bool Script::has_files(const sql::Declaration& declared) const {
  const auto is_it = [&](const sql::Name& fed) { return same_name(fed.text, declared.name.text); };
  return declared.place && !is_address(declared.place->text) &&
         std::ranges::none_of(flags_.fed, is_it);
}

std::pair<std::unique_ptr<FileInput>, InferredInput> Script::infer(
    const sql::Declaration& declared) const {
  if (is_pipe_place(declared.place->text))
    declared.place->at.fail("a pipe cannot be read again after a failure; give a file");
  auto files = open_file_input(
      declared,
      SourceContext{.extensions = &flags_.bindings.extensions,
                    .notify = options_.notify,
                    .names_files = job_.program().reads_file_names(),
                    .is_served = true,
                    .added_folder = is_relative(declared)
                                        ? (std::filesystem::path(source_.folder) / "").string()
                                        : ""});
  Query scratch;
  const sql::Relation relation = files->add_to(scratch).relation;
  const InputOptions& options = files->options();
  InferredInput found{{},
                      options.time,
                      options.points,
                      *options.on_error,
                      options.source,
                      relation.time_columns,
                      relation.has_any_column};
  for (const Field& field : files->schema()) found.columns.emplace_back(field.name, field.type);
  return {std::move(files), std::move(found)};
}

/// Its reader applies the other options, and sends only what they admit.
std::shared_ptr<Source> Script::add_files(sql::Declaration declared) {
  const auto [known, is_new] = source_.inferences.try_emplace(declared.name.text);
  InferredInput& found = known->second;
  if (is_new) std::tie(inferred_[inputs_.size()], found) = infer(declared);
  InputShape shape = found.points ? InputShape::point : InputShape::interval;
  if (found.time == TimeKind::timeless) shape = InputShape::table;
  inputs_.push_back({declared, &found, shape});

  Schema& schema = declared.columns.emplace();
  for (const auto& [name, type] : found.columns) schema.push_back({name, type});
  const InputOptions options{.time = found.time,
                             .late = Late::drop,
                             .on_error = found.on_error,
                             .points = found.points,
                             .source = found.place};
  return std::make_shared<HostSource>(std::move(declared), options, found.time_columns,
                                      found.has_any_column);
}

std::shared_ptr<Source> Script::add_fed(sql::Declaration declared) {
  const sql::Declaration given = declared;
  std::vector<sql::TimeColumn> time_columns;
  InputOptions options = is_topic(declared.place) ? read_topic_options(declared, time_columns)
                                                  : read_host_options(declared);
  if (options.arrival) {
    declared.name.at.fail("there is no clock here for `arrival()`; give each event its time");
  }
  if (options.time == TimeKind::any) {
    const bool has_ticks = options.delay && options.delay->kind() == TimeKind::ticks;
    options.time = has_ticks ? TimeKind::ticks : TimeKind::calendar;
  }
  if (options_.only_ctis_advance || options.advance == Advance::clock) {
    options.advance.reset();
    options.delay.reset();
  }
  options.idle.reset();
  options.progress = Progress::shared;
  options.late = options.late.value_or(Late::drop);
  options.on_error = options.on_error.value_or(OnError::skip);
  InputShape shape = read_input_shape(declared.settings)
                         .value_or(options.points ? InputShape::point : InputShape::interval);
  if (shape == InputShape::table && options.time != TimeKind::timeless)
    shape = InputShape::interval;
  inputs_.push_back({given, nullptr, shape});
  return std::make_shared<HostSource>(std::move(declared), std::move(options),
                                      std::move(time_columns));
}

Job::Sinks Script::add_output(sql::BoundOutput output) {
  output.declaration.settings.remove("ctis");
  if (place_of(output) == kStandardPlace) output.declaration.place.reset();
  const std::string place = output.declaration.place ? place_of(output) : "";
  declared_outputs_.push_back(output.declaration);
  // A topic gets what a server would give it.
  const bool is_served = is_topic(output.declaration.place);
  const OutputFormat& format = outputs_.emplace_back(
      std::move(output),
      OutputFormat::Context{&flags_.bindings.extensions, is_served ? Shape::edge : Shape::interval,
                            is_served ? "" : place, false});
  const sql::Name& name = format.name();
  if (!format.is_jsonl() && !format.is_delimited())
    name.at.fail("here an output's format is 'jsonl', 'csv' or 'tsv'");
  return {std::make_shared<HostSink>(format, options_.subscriber_for
                                                 ? options_.subscriber_for(outputs_.size() - 1)
                                                 : Subscriber())};
}

bool Script::breaks_ties_by_arrival(std::size_t input) const {
  const InputUse& use = use_of(input);
  return std::ranges::any_of(plan().internals().nodes, [&](const PlannedNode& planned) {
    const auto* node = planned.node->as<InputNode>();
    return node != nullptr && node->spec().name == use.name &&
           std::ranges::count(node->columns(), use.schema.size()) > 0;
  });
}

void Script::give_notices() {
  for (const auto& [input, files] : std::exchange(inferred_, {})) {
    // Starting a source makes it tell of the columns that the query misses.
    files->set_use(use_of(input));
    inputs_[input].most_shares = breaks_ties_by_arrival(input) ? 1 : files->most_shares();
    if (use_of(input).used) files->send_to(DecoderTarget(), {1});
  }
  for (const Warning& warning : plan().warnings()) options_.notify("warning: " + warning.message);
}

void Script::check_key_groups(std::size_t groups) const {
  if (groups == 0 || groups > kMostKeyGroups)
    throw QueryError(fmt::format("there can be from 1 to {} key groups", kMostKeyGroups));
  if (groups > 1 && !grouping_.obstacle.empty())
    throw QueryError("the query can have only one key group, since " + grouping_.obstacle);
}

const InputUse& Script::use_of(std::size_t input) const {
  if (input < inputs_.size()) return plan().inputs()[input];
  throw QueryError(fmt::format("no input number {}; the query has {}", input,
                               count_of(inputs_.size(), "input")));
}

std::unique_ptr<FileInput> Script::open_files(std::size_t input) const {
  auto [files, found] = infer(inputs_[input].declared);
  const InferredInput& expected = *inputs_[input].files;
  if (found.columns == expected.columns && found.time == expected.time) return std::move(files);
  throw RunError(
      fmt::format("{} has other columns than when the query was compiled", printable(found.place)));
}

}  // namespace whilst::hosted
