#include "adapters/hosted/script.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "adapters/job/feeder.hpp"
#include "adapters/job/flags.hpp"
#include "adapters/sql/host_input.hpp"
#include "engine/store/frames.hpp"
#include "engine/store/pack.hpp"
#include "engine/text/wording.hpp"

namespace whilst::hosted {
namespace {

constexpr StoredFormat kQueryFormat{"compiled query", "WHILSTQY", 1};
constexpr std::string_view kFileScheme = "file://";
/// Flink's own limit.
constexpr std::size_t kMostKeyGroups = 32'768;

SourceText text_of(const Source& source) {
  return {source.name, source.text,
          (std::filesystem::path(source.folder) / source.name).parent_path()};
}

void make_absolute(std::vector<Bindings::Place>& places, const std::filesystem::path& folder) {
  for (auto& [name, place] : places) {
    if (place.text != kStandardPlace && !is_address(place.text))
      place.text = (folder / file_place(place)).string();
  }
}

}  // namespace

std::string Source::to_bytes() const {
  std::string bytes = heading_of(kQueryFormat);
  append_frame(pack(*this), bytes);
  return bytes;
}

Source Source::from_bytes(std::string_view bytes) {
  return Unpacker(FrameReader(kQueryFormat, bytes).next()).take<Source>();
}

Script::Flags Script::read_flags(const Source& source) {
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
    if (is_address(place.text))
      place.at.fail("an input's place is a path that the reader can open");
  }
  flags.given_inputs = flags.bindings.inputs;
  make_absolute(flags.bindings.inputs, source.folder);
  make_absolute(flags.bindings.outputs, source.folder);
  return flags;
}

Script::Script(Source source, Options options)
    : source_(std::move(source)),
      options_(std::move(options)),
      flags_(read_flags(source_)),
      program_(text_of(source_), flags_.bindings.constants, flags_.bindings.extensions) {
  std::vector<sql::Declaration> declared = program_.inputs();
  flags_.bindings.apply_to_inputs(declared, program_);
  for (const sql::Name& fed : flags_.fed) {
    const auto is_it = [&](const auto& input) { return same_name(input.name.text, fed.text); };
    if (std::ranges::none_of(declared, is_it)) fed.at.fail("no input " + quote(fed.text));
  }
  Query query;
  std::vector<sql::BoundInput> bound;
  for (const sql::Declaration& input : declared)
    bound.push_back(has_files(input) ? add_files(input, query) : add_fed(input, query));
  std::vector<sql::BoundOutput> outputs = program_.outputs(bound, query);
  flags_.bindings.apply_to_outputs(outputs, declared);
  for (sql::BoundOutput& output : outputs) add_output(std::move(output), query);
  plan_ = query.plan();
  division_ = detail::divide(*plan_);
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
  return !source_.name.starts_with('/') && std::ranges::any_of(program_.inputs(), is_written_so);
}

bool Script::has_files(const sql::Declaration& declared) const {
  const auto is_it = [&](const sql::Name& fed) { return same_name(fed.text, declared.name.text); };
  return declared.place && !is_address(declared.place->text) &&
         std::ranges::none_of(flags_.fed, is_it);
}

std::pair<std::unique_ptr<FileSource>, Surveyed> Script::survey(
    const sql::Declaration& declared) const {
  if (is_pipe_place(declared.place->text))
    declared.place->at.fail("a pipe cannot be read again after a failure; give a file");
  auto files = std::make_unique<FileSource>(
      declared,
      SourceContext{.extensions = &flags_.bindings.extensions,
                    .notify = options_.notify,
                    .names_files = program_.reads_file_names(),
                    .is_served = true,
                    .added_folder = is_relative(declared)
                                        ? (std::filesystem::path(source_.folder) / "").string()
                                        : ""});
  files->open();
  survey_all(std::vector{files.get()});
  Query scratch;
  const sql::Relation relation = files->add_to(scratch).relation;
  const InputOptions& options = files->options();
  Surveyed found{{},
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
sql::BoundInput Script::add_files(const sql::Declaration& declared, Query& query) {
  const auto [known, is_new] = source_.surveys.try_emplace(declared.name.text);
  Surveyed& found = known->second;
  if (is_new) std::tie(surveyed_[inputs_.size()], found) = survey(declared);
  InputShape shape = found.points ? InputShape::point : InputShape::interval;
  if (found.time == TimeKind::timeless) shape = InputShape::table;
  inputs_.push_back({declared, &found, shape});

  Schema schema;
  for (const auto& [name, type] : found.columns) schema.push_back({name, type});
  const InputOptions options{.time = found.time,
                             .late = Late::drop,
                             .on_error = found.on_error,
                             .points = found.points,
                             .source = found.place};
  return {
      declared.name,
      {query.input(declared.name.text, schema, options), found.time_columns, found.has_any_column}};
}

sql::BoundInput Script::add_fed(sql::Declaration declared, Query& query) {
  InputOptions options = sql::read_host_options(declared);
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
  InputShape shape = read_input_shape(declared.settings).value_or(InputShape::interval);
  if (shape == InputShape::table && options.time != TimeKind::timeless)
    shape = InputShape::interval;
  inputs_.push_back({declared, nullptr, shape});
  return {declared.name, {declared.name.at.blame([&] {
            return query.input(declared.name.text, *declared.columns, options);
          })}};
}

void Script::add_output(sql::BoundOutput output, Query& query) {
  output.declaration.settings.remove("ctis");
  std::string place = output.declaration.place ? output.declaration.place->text : "";
  if (place == kStandardPlace) place.clear();
  output_places_.push_back(place);
  const OutputFormat& format = outputs_.emplace_back(
      std::move(output),
      OutputFormat::Context{&flags_.bindings.extensions, Shape::interval, place, false});
  const sql::Name& name = format.name();
  if (!format.is_jsonl() && !format.is_delimited())
    name.at.fail("here an output's format is 'jsonl', 'csv' or 'tsv'");
  name.at.blame([&] { query.output(name.text, format.stream(), format.options()); });
  if (options_.subscriber_for)
    query.subscribe(name.text, options_.subscriber_for(outputs_.size() - 1));
}

void Script::give_notices() {
  for (const auto& [input, files] : std::exchange(surveyed_, {})) {
    // Starting a source makes it tell of the columns that the query misses.
    if (use_of(input).used) files->start(use_of(input), DecoderTarget(), {1});
  }
  for (const Warning& warning : plan().warnings()) options_.notify("warning: " + warning.message);
}

void Script::check_key_groups(std::size_t groups) const {
  if (groups == 0 || groups > kMostKeyGroups)
    throw QueryError(fmt::format("there can be from 1 to {} key groups", kMostKeyGroups));
  if (groups > 1 && !division_.obstacle.empty())
    throw QueryError("the query can have only one key group, since " + division_.obstacle);
}

const InputUse& Script::use_of(std::size_t input) const {
  if (input < inputs_.size()) return plan().inputs()[input];
  throw QueryError(fmt::format("no input number {}; the query has {}", input,
                               count_of(inputs_.size(), "input")));
}

std::unique_ptr<FileSource> Script::open_files(std::size_t input) const {
  auto [files, found] = survey(inputs_[input].declared);
  const Surveyed& expected = *inputs_[input].files;
  if (found.columns == expected.columns && found.time == expected.time) return std::move(files);
  throw RunError(
      fmt::format("{} has other columns than when the query was compiled", printable(found.place)));
}

}  // namespace whilst::hosted
