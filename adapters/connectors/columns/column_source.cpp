#include "adapters/connectors/columns/column_source.hpp"

#include <fmt/core.h>

#include "adapters/connectors/columns/chunk_records.hpp"
#include "adapters/connectors/columns/pruning.hpp"

namespace whilst {

ColumnSource::ColumnSource(sql::Declaration input, SourceContext context,
                           std::vector<std::string> files, ColumnFormat format)
    : FileInput(std::move(input)),
      context_(std::move(context)),
      files_(std::move(files)),
      format_(format == ColumnFormat::parquet ? "parquet" : "arrow"),
      dataset_(files_, format) {
  options_.source = files_.size() == 1 ? files_[0] : declared().place->text;
  for (const std::string& file : files_) bytes_ += std::filesystem::file_size(file);
  settle({});
}

ColumnSource::ColumnSource(sql::Declaration input, SourceContext context, DataFrame frame,
                           const std::string& index)
    : FileInput(std::move(input)),
      context_(std::move(context)),
      format_("arrow"),
      dataset_(frame),
      bytes_(frame.size()) {
  options_.source = name();
  // A script that was written for a file of text takes a frame as it is.
  for (const char* option : {"encoding", "rows", "delimiter", "header", "skip", "null",
                             "skip_totals", "escape_formulas"})
    declaration().settings.find(option);
  settle(index);
}

void ColumnSource::settle(const std::string& index) {
  declaration().settings.find("format");
  ignore_input_connectors(declaration().settings);
  declaration().settings.refuse_unknown("an input of columns");
  if (!declared().paths.empty())
    declared().paths[0].second.at.fail("PATH is for JSON; read a nested value as column.field");
  header_.emplace();
  for (const Field& field : dataset_.fields()) header_->push_back(field.name);
  conventions_ = std::make_shared<Conventions>(files_to_scan());
  added_ = AddedFields{ComputedTime::all_of(time_options_, declared().columns.value_or(Schema())),
                       context_.names_files, context_.added_folder.size()}
               .following(conventions_);
  fit_to_files(options_, {files_.size(), true, context_.is_served});
  // No event is late for a CTI that goes by what is yet to come, while one file's `delay` would be
  // no bound on another's.
  if (files_.size() > 1) {
    options_.delay.reset();
    options_.advance.reset();
  }
  // Its own times stand in for `arrival()`, unless a host program is sending it.
  options_.arrival = time_options_.by_arrival &= context_.is_served && files_.empty();
  choose_times(index);
  options_.time = times_.kind;
  column_times_.emplace(dataset_, times_.fields.empty() ? nullptr : times_.fields.data(),
                        time_options_, times_.kind);
}

bool ColumnSource::is_computed(const std::string& field) const {
  return !dataset_.find(field) && std::ranges::any_of(added_.times, [&](const ComputedTime& time) {
    return time.setting().value == field;
  });
}

void ColumnSource::choose_times(const std::string& index) {
  for (const std::optional<Setting>& time :
       {time_options_.time, time_options_.start, time_options_.end}) {
    if (!time) continue;
    for (const std::string& field :
         is_computed(time->value) ? time->expression->fields : std::vector{time->value})
      check_has_field(field, time->value_at);
  }
  const auto choose = [&] {
    times_ = TimeLayout::choose(time_options_, *header_);
    const auto found = std::ranges::find_if(times_.fields, [&](const TimeLayout::Fields& fields) {
      return dataset_.find(fields.start) || is_computed(fields.start);
    });
    if (found != times_.fields.end()) times_.fields = {*found};
    return found != times_.fields.end();
  };
  bool has_times = choose();
  if (!has_times && !index.empty()) {
    time_options_.time = Setting{"time", index, {}, {}};
    has_times = choose();
  }
  if (!has_times && !times_.fields.empty())
    check_has_field(times_.fields[0].start, declared().name.at);
  if (times_.kind == TimeKind::any) times_.kind = kind_of_starts();
  options_.points =
      has_times && (times_.fields[0].end.empty() || time_options_.shape == InputShape::point);
}

void ColumnSource::check_has_field(const std::string& field, const Location& at) const {
  if (!dataset_.find(field))
    at.fail(fmt::format("{} has no field {}{}", printable(place()), quote(field),
                        suggest(field, *header_, "it has")));
}

/// Where the type does not say, the first value does.
TimeKind ColumnSource::kind_of_starts() const {
  const std::string& start = times_.fields[0].start;
  const Type type =
      dataset_.find(start) ? dataset_.fields()[*dataset_.find(start)].type : Type::string;
  if (type == Type::integer) return TimeKind::ticks;
  if (type == Type::timestamp || type == Type::date) return TimeKind::calendar;
  TimeKind kind = TimeKind::any;
  for (std::size_t part = 0; part < dataset_.parts() && kind == TimeKind::any; ++part) {
    FieldMap fields(false);
    const std::size_t slot = fields.add(start);
    scan(part, fields, [&](const TextRecord& record, std::optional<char> /*delimiter*/) {
      if (record.problem.empty() && !has_no_value(record.cells[slot]))
        kind = time_options_.cells.kind_of_time(record.cells[slot]);
      return kind == TimeKind::any;
    });
  }
  return kind;
}

void ColumnSource::scan(std::size_t part, FieldMap& fields,
                        const Conventions::Files::See& see) const {
  std::optional<ComputedTime> computed = added_.asked_for(fields, conventions_);
  std::vector<bool> wanted;
  for (const Field& field : dataset_.fields())
    wanted.push_back(fields.look_up(field.name).slot != FieldMap::kUnwanted);
  // A computed time looks at the fields of the wire format too.
  FieldMap wire = wire_field_map(false);
  for (const std::string& name : fields.names()) wire.share(name);
  TextRecord shown;
  for (std::size_t group = 0; group < dataset_.groups(part); ++group) {
    for (const Chunk& chunk : dataset_.read({part, group}, wanted)) {
      ChunkRecords records(dataset_.fields(), chunk, wire);
      for (std::size_t row = 0; row < chunk.rows; ++row) {
        TextRecord& record = records.at(row);
        if (computed) computed->add_to(record, wire, true);
        shown.problem = record.problem;
        ++shown.line;
        shown.cells.clear();
        for (const std::string& name : fields.names())
          shown.cells.push_back(record.cells[wire.look_up(name).slot]);
        if (!see(shown, std::nullopt)) return;
      }
    }
  }
}

Conventions::Files ColumnSource::files_to_scan() const {
  const auto scan_file = [this](const std::string& file, FieldMap& fields,
                                const Conventions::Files::See& see) {
    scan(file.empty() ? 0
                      : static_cast<std::size_t>(std::ranges::find(files_, file) - files_.begin()),
         fields, see);
  };
  return {files_.size() > 1 ? files_ : std::vector<std::string>(1),
          {},
          scan_file,
          [](const std::string& /*file*/) { return Conventions::system_time(); }};
}

Schema ColumnSource::schema() const {
  Schema schema = declared().columns.value_or(dataset_.fields());
  const std::vector<sql::TimeColumn> times = times_.columns();
  std::erase_if(schema, [&](const Field& field) {
    const auto is_it = [&](std::string_view name) { return same_name(name, field.name); };
    return !declared().columns && (std::ranges::any_of(kWireFields, is_it) ||
                                   std::ranges::any_of(times, is_it, &sql::TimeColumn::name));
  });
  if (context_.names_files) add_file_column(schema);
  if (context_.has_copy_column) schema.push_back({"$copy", Type::string});
  return schema;
}

sql::BoundInput ColumnSource::add_to(Query& query) {
  std::vector<sql::TimeColumn> time_columns = times_.columns();
  const bool lacks_ends =
      std::erase_if(time_columns, [&](const sql::TimeColumn& time) {
        return !dataset_.find(time.name()) && !is_computed(std::string(time.name()));
      }) > 0;
  const SourceNotices notices(context_.notify, name(), place());
  const bool has_timestamps =
      std::ranges::count(dataset_.fields(), Type::timestamp, &Field::type) > 0;
  if (!time_options_.shape && times_.fields.empty() && (has_timestamps || !files_.empty()))
    notices.no_time_column();
  if (!time_options_.shape && lacks_ends) notices.no_end_column();
  const Setting* delay = declaration().settings.find("delay");
  const Stream<> stream = (delay != nullptr ? delay->value_at : declared().name.at).blame([&] {
    return query.input(name(), schema(), options_);
  });
  return {declared().name,
          {stream, std::move(time_columns),
           dataset_.fields().empty() && !declared().columns && bytes_ == 0}};
}

/// Which events are late depends on all those before them.
void ColumnSource::fit_to(const PlannedQuery& plan) {
  const bool has_edges = dataset_.find(kEdgeField) || dataset_.find(kCtiField);
  if (is_manual() && !has_edges) condition_ = condition_on_input(plan, plan.input_index(name()));
}

record::InputDescription ColumnSource::describe() const {
  record::InputDescription input(declared(), record::InputDescription::Source::files, schema());
  if (context_.has_copy_column) input.columns.pop_back();
  input.place = place();
  input.files = files_.size();
  input.format = format_;
  input.times = times_;
  if (files_.size() > 1)
    std::erase_if(input.options, [](const auto& option) { return option.first == "delay"; });
  return input;
}

Checkpointed* ColumnSource::state() {
  if (use().used && !taken_) taken_.emplace(name(), files_);
  return taken_ ? &*taken_ : nullptr;
}

void ColumnSource::open(BatchProducer producer, const Sending& sending) {
  producer_ = std::move(producer);
  send_to(target_of(*producer_), sending);
}

std::vector<bool> ColumnSource::wanted_fields(const Sending& sending) const {
  const bool wants_all =
      sending.is_recorded || sending.keep_text || context_.has_copy_column || read_test();
  std::vector<bool> wanted(dataset_.fields().size(), wants_all);
  const auto want = [&](std::string_view name) {
    if (const std::optional<std::size_t> field = dataset_.find(name)) wanted[*field] = true;
  };
  for (std::size_t column = 0; column < use().schema.size(); ++column) {
    if (use().reads[column]) want(use().schema[column].name);
  }
  for (const sql::TimeColumn& time : times_.columns()) want(time.name());
  for (const ComputedTime& time : added_.times) std::ranges::for_each(time.needs(), want);
  std::ranges::for_each(kWireFields, want);
  return wanted;
}

std::vector<Visit> ColumnSource::visits() const {
  ScheduleOptions options{.condition = condition_,
                          .needs_ctis = is_manual() && use().needs_ctis,
                          .keeps_order = dataset_.find(kEdgeField).has_value()};
  const bool has_zone = time_options_.cells.times().zone().has_value();
  for (const Field& column : use().schema) {
    const std::optional<std::size_t> field = dataset_.find(column.name);
    const bool is_as_stored = field && dataset_.fields()[*field].type == column.type &&
                              (!has_zone || column.type != Type::timestamp);
    options.fields.push_back(is_as_stored ? field : std::nullopt);
  }
  return schedule(dataset_, *column_times_, options);
}

void ColumnSource::send_to(DecoderTarget target, const Sending& sending) {
  InputUse decoded = use();
  if (context_.has_copy_column) decoded.reads.back() = false;
  SourceNotices(context_.notify, name(), place()).absent_columns(decoded, *header_, {});
  if (taken_) skipping_ = taken_->skipping();
  target_ = std::move(target);
  Decoder::Options decoding{
      .times = times_,
      .time_options = time_options_,
      .conventions = conventions_,
      .use = decoded,
      .keep_text = sending.keep_text,
      .copying = sending.is_recorded || context_.has_copy_column ? Copying::fields : Copying::none,
      .copies_into_column = context_.has_copy_column,
      .is_read = read_test()};
  pass_.emplace(
      ColumnPass::Options{dataset_, *column_times_, files_, wanted_fields(sending), visits(),
                          added_, std::move(decoding), sending.batch_size, sending.pool},
      [this](Entry::Body body, std::string copies) {
        skipping_.pass_on(std::move(body), std::move(copies), target_);
      });
}

ColumnSource::Outcome ColumnSource::send_more() {
  const bool has_sent = pass_->send_more();
  const auto bytes = static_cast<std::uint64_t>(pass_->progress() * static_cast<double>(bytes_));
  if (context_.on_read && bytes > bytes_told_)
    context_.on_read(bytes - std::exchange(bytes_told_, bytes));
  if (has_sent) return Outcome::sent;
  SourceNotices notices(context_.notify, name(), place());
  for (const std::string& doubt :
       pass_->decoder().take_doubts(files_.size() > 1 ? files_.back() : ""))
    notices.say(doubt);
  notices.null_starts(pass_->decoder().null_starts());
  target_(Entry::End(), {});
  return Outcome::ended;
}

}  // namespace whilst
