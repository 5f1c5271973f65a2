#include "adapters/record/recorded_input.hpp"

#include <algorithm>

#include "adapters/formats/registry.hpp"
#include "engine/text/wording.hpp"

namespace whilst::record {
namespace {

/// With what its place has settled.
sql::Declaration as_recorded(sql::Declaration declared, const InputDescription& recorded,
                             bool is_served) {
  add_default(declared, "format", recorded.format);
  for (const auto& [name, value] : recorded.options) {
    if (name == "every") add_default(declared, name, value);
  }
  const bool is_live = recorded.source == InputDescription::Source::senders ||
                       (recorded.source == InputDescription::Source::pipe && is_served);
  return is_live ? with_live_defaults(std::move(declared)) : declared;
}

}  // namespace

sql::Declaration declaration_of(const InputDescription& recorded, const sql::Program& program) {
  const auto at = [&](const std::string& part) {
    return Location::of_argument("--replay: input " + recorded.name, part);
  };
  sql::Declaration declared{.name = {recorded.name, at("")}, .is_imported = true};
  for (const auto& [name, value] : recorded.options) {
    Setting setting{name, value, at(name), at(value)};
    program.read_expression(setting);
    declared.settings.add(std::move(setting));
  }
  if (recorded.inferred_from == 0) declared.columns = recorded.schema();
  for (const auto& [column, path] : recorded.paths)
    declared.paths.emplace_back(column, sql::Name{path, at(path)});
  return declared;
}

RecordedInput::RecordedInput(sql::Declaration declared, InputDescription recorded,
                             const SourceContext& context)
    : Source(as_recorded(std::move(declared), recorded, context.is_served)),
      recorded_(std::move(recorded)),
      names_files_(context.names_files &&
                   (recorded_.source != InputDescription::Source::senders || recorded_.files > 0)),
      is_inferred_(!declaration().columns && recorded_.inferred_from > 0),
      format_(declaration(), {}, *context.extensions),
      options_(read_input_options(declaration().settings)),
      time_options_(TimeOptions::read(declaration().settings)),
      schema_(is_inferred_ ? recorded_.schema()
                           : declaration().columns.value_or(recorded_.schema())) {
  ignore_input_connectors(declaration().settings);
  declaration().settings.refuse_unknown("an input");
  settle_options(context.is_served);
  if (!is_reloaded())
    computed_times_ = ComputedTime::all_of(time_options_, declaration().columns.value_or(Schema()));
  if (names_files_) add_file_column(schema_);
}

bool RecordedInput::has_recorded_time_options() {
  const auto is_as_recorded = [&](const char* option) {
    std::optional<std::string> recorded;
    for (const auto& [name, value] : recorded_.options) {
      if (same_name(name, option)) recorded = value;
    }
    return declaration().settings.text(option) == recorded;
  };
  return std::ranges::all_of(
      std::array{"time", "start", "end", "duration", "shape", "unit", "time_format"},
      is_as_recorded);
}

void RecordedInput::settle_options(bool is_served) {
  if (is_reloaded()) {
    options_ = options_when_reloaded(recorded_.place);
    times_.kind = TimeKind::timeless;
    return;
  }
  times_ = recorded_.times;
  if (!has_recorded_time_options()) {
    times_ = TimeLayout::for_any_record(time_options_);
    const bool stays_in_ticks = recorded_.times.kind == TimeKind::ticks && !times_.fields.empty() &&
                                !time_options_.cells.unit() &&
                                !time_options_.cells.has_time_format();
    if (stays_in_ticks) times_.kind = TimeKind::ticks;
  }
  if (recorded_.source == InputDescription::Source::senders) {
    options_.progress = options_.progress.value_or(Progress::shared);
  } else {
    fit_to_files(options_,
                 {recorded_.files, recorded_.source == InputDescription::Source::files, is_served});
  }
  options_.arrival = times_.by_arrival;
  options_.time = times_.kind;
  options_.source = recorded_.place;
}

sql::BoundInput RecordedInput::add_to(Query& query) {
  const auto add = [&] { return query.input(name(), schema_, options_); };
  return {declaration().name, {declaration().name.at.blame(add), times_.columns()}};
}

void RecordedInput::check_paths(const InputUse& use) {
  for (const std::pair<std::string, sql::Name>& path : declaration().paths) {
    const auto column = std::ranges::find(use.schema, path.first, &Field::name);
    if (use.reads[static_cast<std::size_t>(column - use.schema.begin())] &&
        std::ranges::count(recorded_.paths, std::pair(path.first, path.second.text)) == 0)
      new_path_ = path.second;
  }
}

void RecordedInput::send_to(Take take, bool keep_text) {
  take_ = std::move(take);
  check_paths(use());
  const auto clock = [this] {
    return current_.time > 0 ? current_.time : Conventions::system_time();
  };
  Decoder::Options options{
      .times = times_,
      .time_options = time_options_,
      .conventions = recorded_.source == InputDescription::Source::senders
                         ? std::make_shared<Conventions>(clock)
                         : std::make_shared<Conventions>(clock, recorded_.conventions),
      .use = use(),
      .keep_text = keep_text,
      .is_inferred = is_inferred_,
      .is_read = read_test()};
  // Version 1 let a pipe's types change later values, and its recordings replay as they ran.
  if (options.is_inferred && recorded_.source == InputDescription::Source::pipe &&
      !recorded_.conventions.empty())
    options.inferred_from = recorded_.inferred_from;
  Decoder& decoder = decoder_.emplace(
      options,
      [this](Entry::Body body, const std::string& /*copies*/) { pass_on(std::move(body)); });
  for (ComputedTime& time : computed_times_) {
    time.follow(options.conventions);
    for (const std::string& field : time.needs()) decoder.fields().share(field);
  }
  copies_.emplace(decoder.fields(), [&](TextBuffer& buffer) {
    return format_.parser_of_copies(buffer, decoder.fields(), recorded_.format == "lines");
  });
}

void RecordedInput::decode(Entry recorded) {
  if (recorded.original.empty()) {
    take_(std::move(recorded));
    return;
  }
  current_ = std::move(recorded);
  next_arrival_ = current_.time;
  std::string_view copies = current_.original;
  const auto* events = current_.as<EventBatch>();
  for (std::size_t row = 0; !copies.empty(); ++row) {
    // The "line" of a reloaded row says which of the recorded lifetimes is its own.
    auto line = static_cast<std::int64_t>(row);
    if (!is_reloaded())
      line = events != nullptr ? events->lines[row] : current_.as<Entry::BadRecord>()->origin.line;
    add(take_copy(copies), line);
  }
  decoder_->send();
}

void RecordedInput::add(std::string_view copy, std::int64_t line) {
  if (new_path_ && !CopyReader::is_text(copy)) {
    new_path_->at.fail(
        "the recording has this input's rows as fields, without their parents, so it cannot answer "
        "a new PATH; list the field as a JSON column, and take it apart in the query");
  }
  TextRecord& record = copies_->read(copy);
  record.line = line;
  if (names_files_)
    name_file(record, decoder_->fields(),
              record.file.empty() ? std::string_view(recorded_.place) : record.file);
  if (is_reloaded()) record.cells[kEdgeSlot] = {};
  for (ComputedTime& time : computed_times_) time.add_to(record, decoder_->fields(), true);
  decoder_->add(record);
}

void RecordedInput::pass_on(Entry::Body body) {
  auto* events = std::get_if<EventBatch>(&body);
  if (events != nullptr && is_reloaded()) {
    const EventBatch& edges = *current_.as<EventBatch>();
    const std::vector<RowIndex> rows(events->lines.begin(), events->lines.end());
    *events = {edges.starts.gather(rows), edges.ends.gather(rows),     std::move(events->columns),
               edges.kinds.gather(rows),  edges.edge_ids.gather(rows), {},
               std::move(events->texts),  std::move(events->sources)};
  } else if (options_.arrival) {
    stamp(body, next_arrival_, recorded_.arrival_gap);
    next_arrival_ += recorded_.arrival_gap * static_cast<Time>(records_in(body));
  } else if (auto* bad = std::get_if<Entry::BadRecord>(&body); bad != nullptr && is_reloaded()) {
    bad->origin.line = 0;
    bad->remainder = {};
  }
  take_({std::move(body), current_.time, current_.input, current_.producer, current_.sender});
}

}  // namespace whilst::record
