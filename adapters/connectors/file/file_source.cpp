#include "adapters/connectors/file/file_source.hpp"

#include <fmt/core.h>
#include <poll.h>

#include <algorithm>
#include <whilst/runtime.hpp>

#include "adapters/formats/registry.hpp"
#include "engine/text/wording.hpp"

namespace whilst {
namespace {

std::string shown_place(const sql::Declaration& declared, std::span<const std::string> files) {
  if (!declared.place) return {};
  if (declared.place->text == kStandardPlace) return "<stdin>";
  return files.size() == 1 ? files[0] : declared.place->text;
}

bool is_served_pipe(const sql::Declaration& input, const SourceContext& context) {
  return context.is_served && input.place && is_pipe_place(input.place->text);
}

}  // namespace

FileSource::FileSource(sql::Declaration input, SourceContext context)
    : FileInput(is_served_pipe(input, context) ? with_live_defaults(std::move(input))
                                               : std::move(input)),
      context_(std::move(context)),
      files_(declared().place ? files_at(*declared().place) : std::vector<std::string>()),
      options_(read_input_options(declaration().settings)),
      files_share_cti_(options_.progress == Progress::shared),
      time_options_(TimeOptions::read(declaration().settings)),
      setup_{name(), InputFormat(declaration(), files_, *context_.extensions), files_.size() > 1,
             context_.on_read, context_.most_held},
      added_{ComputedTime::all_of(time_options_, declared().columns.value_or(Schema())),
             context_.names_files, context_.added_folder.size()},
      notices_([this](const std::string& text) { later(std::bind_front(context_.notify, text)); },
               name(), shown_place(declared(), files_)),
      inference_(fit_options_to_files()) {
  added_ = added_.following(inference_.conventions());
  if (context_.is_served && !setup_.format.is_user_code &&
      setup_.format.framing != Framing::messages)
    setup_.replaced_bytes = &replaced_bytes_;
}

SourceInference::Options FileSource::fit_options_to_files() {
  ignore_input_connectors(declaration().settings);
  declaration().settings.refuse_unknown("an input");
  options_.source = shown_place(declared(), files_);
  const bool are_regular = !files_.empty() && !is_pipe_place(files_[0]);
  fit_to_files(options_, {files_.size(), are_regular, context_.is_served});
  if (are_regular) time_options_.by_arrival = false;
  // Standard input may not be at its start.
  const bool may_sample = are_regular && files_[0] != kStandardPlace && !declared().columns;
  return {files_,
          &setup_,
          &added_,
          time_options_,
          declared().columns,
          std::bind_front(&FileSource::tell_of_parsing, this),
          may_sample ? context_.sampling : std::nullopt};
}

bool FileSource::has_inferred_enough() const {
  return findings().knows_kind_of_time() || (context_.is_served && declared().columns) ||
         (findings().saw_bad_record() && options_.on_error != OnError::skip);
}

sql::BoundInput FileSource::add_to(Query& query) {
  inference_.finish();
  check_time_fields();
  settle_times();
  options_.points = findings().saw_only_points();
  if (inference_.file() != nullptr) remark_on_layout();
  const Setting* delay = declaration().settings.find("delay");
  const Stream<> stream = (delay != nullptr ? delay->value_at : declared().name.at).blame([&] {
    return query.input(name(), schema(), options_);
  });
  std::vector<sql::TimeColumn> time_columns = times_.columns();
  const std::vector<std::string> seen = findings().time_fields();
  std::erase_if(time_columns, [&](const sql::TimeColumn& time) {
    return !findings().is_blank() && std::ranges::none_of(seen, [&](const std::string& name) {
      return same_name(name, time.name());
    });
  });
  return {declared().name,
          {stream, std::move(time_columns), findings().is_blank() && !declared().columns},
          [this](const std::string& column) {
            if (!declared().columns)
              notices_.ordered_as_text(findings(), column, !inference_.has_seen_all());
          }};
}

void FileSource::settle_times() {
  times_ = findings().times();
  if (context_.is_served && is_pipe() && findings().is_blank())
    times_ = TimeLayout::for_any_record(time_options_);
  if (options_.arrival && !time_options_.by_arrival) {
    options_.arrival = times_.fields.empty();
    time_options_.by_arrival = options_.arrival;
    if (options_.arrival) {
      times_ = TimeLayout::choose(time_options_, {});
    } else {
      notices_.say("it is a file, so its own times stand in for `arrival()`");
    }
  }
  options_.time = times_.kind;
}

void FileSource::tell_of_parsing(const RecordFile& file) {
  for (const std::string& remark : file.parser().remarks())
    notices_.once(file.file().name(), remark);
}

void FileSource::end_file(const RecordFile& file) {
  tell_of_parsing(file);
  const std::string& name = file.file().name();
  for (const std::string& doubt : pass_->decoder().take_doubts(files_.size() > 1 ? name : ""))
    notices_.once(name, doubt);
  if (const auto own = file.parser().header(); own && files_.size() > 1) check_header(name, *own);
}

void FileSource::check_header(const std::string& file, std::span<const std::string> names) {
  // Where there are times, a first row that is data has been found to lack them.
  if (declared().columns && times_.fields.empty())
    notices_.refuse_foreign_header(file, decoded_, names);
  notices_.absent_in_file(file, decoded_, names);
}

void FileSource::remark_on_layout() {
  tell_of_parsing(*inference_.file());
  if (setup_.format.encoding() && inference_.has_seen_all() && findings().is_empty())
    notices_.say("it has no rows; is its `encoding` right?");
  if (time_options_.shape) return;
  if (options_.time == TimeKind::timeless) notices_.no_time_column();
  if (knows_all_fields() && findings().lacks_ends()) notices_.no_end_column();
}

void FileSource::warn_of_strays(const SourceNotices::ColumnTest& matters) const {
  if (inference_.file() != nullptr && !declared().columns)
    notices_.strays(findings(), setup_.format.is_delimited, matters);
}

void FileSource::check_time_fields() const {
  for (const ComputedTime& time : added_.times) {
    if (findings().is_blank() || !knows_all_fields()) break;
    for (const std::string& field : time.needs()) check_has_field(field, time.setting().value_at);
  }
  const Setting* unseen = findings().unseen_time_option();
  if (unseen == nullptr || unseen->expression) return;
  // A pipe's first records may all be open, and so have no end.
  const bool is_end = same_name(unseen->name, "end") || same_name(unseen->name, "duration");
  if (!is_end || knows_all_fields()) check_has_field(unseen->value, unseen->value_at);
}

void FileSource::check_has_field(const std::string& field, const Location& at) const {
  std::vector<std::string> fields = findings().all_fields();
  for (const ComputedTime& time : added_.times) {
    if (time.setting().value != field) std::erase(fields, time.setting().value);
  }
  if (std::ranges::any_of(fields, [&](const std::string& own) { return same_name(own, field); }))
    return;
  at.fail(fmt::format("{} has no field {}{}", printable(options_.source), quote(field),
                      suggest(field, fields, "it has")));
}

Schema FileSource::schema() const {
  Schema schema = declared().columns ? *declared().columns : findings().columns();
  for (Field& field : schema) {
    // Whatever the rest of a pipe brings, a string holds it.
    if (field.type == Type::null && !inference_.has_seen_all()) field.type = Type::string;
  }
  if (context_.names_files) add_file_column(schema);
  if (context_.has_copy_column) schema.push_back({"$copy", Type::string});
  return schema;
}

record::InputDescription FileSource::describe() const {
  using Kind = record::InputDescription::Source;
  record::InputDescription input(declared(), is_pipe() ? Kind::pipe : Kind::files, schema());
  if (context_.has_copy_column) input.columns.pop_back();
  input.place = place();
  input.files = files_.size();
  input.format = setup_.format.name();
  input.times = times_;
  input.inferred_from = declared().columns ? 0 : findings().events();
  std::vector<std::string> time_fields = findings().time_fields();
  for (const Field& column : schema()) {
    if (column.type == Type::timestamp || column.type == Type::date)
      time_fields.push_back(column.name);
  }
  input.conventions =
      inference_.conventions()->save(time_fields, time_options_.cells.times().spelling());
  return input;
}

/// The cause may be a column on that line which was not inferred to be a number.
void FileSource::remark_on(const QueryError& error) const {
  const std::string message = lower_case(error.what());
  warn_of_strays([&](const std::string& column) {
    return message.find(lower_case(column)) != std::string::npos;
  });
}

/// The next run's pipe is taken to hold later events, or the same table.
Checkpointed* FileSource::state() {
  if (!use().used || (is_pipe() && options_.time != TimeKind::timeless)) return nullptr;
  if (!taken_) taken_.emplace(name(), is_pipe() ? std::vector<std::string>() : files_);
  return &*taken_;
}

void FileSource::report(Report& report) {
  if (is_pipe()) report_replaced_bytes(replaced_bytes_, report);
  if (taken_ && taken_->has_unread_news())
    report.troubles.push_back(
        {"file_not_read", "it has changed since an earlier run read it to its end"});
}

void FileSource::open(BatchProducer producer, const Sending& sending) {
  producer_ = std::move(producer);
  send_to(target_of(*producer_), sending);
  if (sending.pool != nullptr && may_use_other_threads()) decode_ahead(*sending.pool);
}

/// Each reader would infer the columns from all the files, and an edge may end in another file.
std::size_t FileSource::most_shares() const {
  const bool has_no_edges = header()
                                ? std::ranges::count(*header(), kEdgeField) == 0
                                : options_.points || time_options_.shape == InputShape::interval;
  const bool is_divisible = declared().columns && has_no_edges && !files_share_cti_ &&
                            options_.time != TimeKind::timeless &&
                            time_options_.shape != InputShape::edge;
  return is_divisible ? files_.size() : 1;
}

void FileSource::set_share(FileShare share) {
  for (std::size_t i = share.number; i < files_.size(); i += share.count)
    share_.push_back(files_[i]);
}

void FileSource::send_to(DecoderTarget target, const Sending& sending) {
  decoded_ = use();
  if (taken_) skipping_ = taken_->skipping();
  if (context_.has_copy_column) decoded_.reads.back() = false;
  if (header() && files_.size() == 1) check_header(place(), *header());
  warn_of_strays([&](const std::string& column) {
    const auto field = std::ranges::find(use().schema, column, &Field::name);
    return field != use().schema.end() &&
           use().reads[static_cast<std::size_t>(field - use().schema.begin())];
  });
  target_ = std::move(target);
  sending_ = sending;
  FilePass::Options options = passing(sending.pool);
  if (files_.size() == 1) options.only_file = inference_.file();
  options.merging.on_end = std::bind_front(&FileSource::end_file, this);
  pass_.emplace(std::move(options), [this](Entry::Body body, std::string copies) {
    skipping_.pass_on(std::move(body), std::move(copies), target_);
  });
}

FilePass::Options FileSource::passing(Executor* pool) const {
  return {share_.empty() ? files_ : share_,
          &setup_,
          nullptr,
          added_,
          decoding(),
          {!is_manual() && !files_share_cti_, files_share_cti_, [](const RecordFile& /*file*/) {}},
          sending_.batch_size,
          may_use_other_threads() ? pool : nullptr};
}

void FileSource::confirm(Executor* pool) {
  if (is_unconfirmed() && use().used) {
    RecordFile::Setup quiet = setup_;
    quiet.on_read = nullptr;
    FilePass::Options options = passing(pool);
    options.setup = &quiet;
    options.batch_size = RuntimeOptions().batch_size;
    FilePass pass(std::move(options),
                  [](const Entry::Body& /*body*/, const std::string& /*copies*/) {});
    std::size_t checked = 0;
    for (bool has_more = true; has_more;) {
      has_more = pass.send_more() != Outcome::ended;
      check_new_fields(pass.decoder().fields().met(), checked);
    }
  }
  is_confirmed_ = true;
}

/// A field that the sample lacks matters if it may hold times, or if the script may read it: by its
/// name, or through a `*`.
void FileSource::check_new_fields(std::span<const std::string> met, std::size_t& checked) const {
  const auto& is_named = context_.sampling->is_named;
  const auto may_have_star = [&] {
    for (std::size_t i = 0; i < use().schema.size(); ++i) {
      if (!use().reads[i] && !is_named(use().schema[i].name)) return false;
    }
    return true;
  };
  for (const std::string& field : met.subspan(std::exchange(checked, met.size()))) {
    const auto is_it = [&](const sql::TimeColumn& time) { return same_name(time.name(), field); };
    if (findings().has_field(field)) continue;
    if (is_named(field) || may_have_star() || std::ranges::any_of(times_.columns(), is_it) ||
        met.size() == FieldMap::kMaxFields)
      throw SampleMisled();
  }
}

Decoder::Options FileSource::decoding() const {
  const bool is_sampled = !declared().columns && !inference_.has_seen_all();
  // A copy of the text would not say which file it is from.
  const Copying copying = files_.size() > 1 ? Copying::fields : setup_.format.copying;
  InputUse decoded = use();
  if (context_.has_copy_column) decoded.reads.back() = false;
  return {.times = times_,
          .time_options = time_options_,
          .conventions = inference_.conventions(),
          .use = decoded,
          .keep_text = sending_.keep_text,
          .is_inferred = !declared().columns,
          .inferred_from = is_sampled ? findings().events() : context_.inferred_from,
          .guesses = inference_.is_provisional() ? findings().guesses() : std::vector<TypeGuess>(),
          .copying = sending_.is_recorded || context_.has_copy_column ? copying : Copying::none,
          .copies_into_column = context_.has_copy_column,
          .is_read = read_test()};
}

bool FileSource::may_use_other_threads() const {
  return !files_.empty() && !is_pipe() && !setup_.format.is_user_code &&
         (added_.times.empty() || context_.extensions->empty());
}

void FileSource::decode_ahead(Executor& pool) {
  constexpr std::size_t kStepsAhead = 6;
  target_ = [this, target = std::move(target_)](Entry::Body body, std::string copies) {
    later([&target, body = std::move(body), copies = std::move(copies)]() mutable {
      target(std::move(body), std::move(copies));
    });
  };
  decodes_ahead_ = true;
  ahead_.emplace(pool, kStepsAhead, Channel<Step>::Order::serial);
}

FileSource::Outcome FileSource::send_more() {
  if (!ahead_) return decode_more();
  while (!ahead_->is_full()) {
    ahead_->push([this] {
      Outcome outcome = Outcome::ended;
      try {
        if (!has_ended_) outcome = decode_more();
      } catch (...) {
        later([error = std::current_exception()] { std::rethrow_exception(error); });
      }
      has_ended_ = outcome == Outcome::ended;
      return Step{outcome, std::exchange(put_off_, {})};
    });
  }
  const Step step = ahead_->pop();
  for (const Executor::Task& task : step.put_off) task();
  if (context_.on_read) context_.on_read(0);  // Only this thread shows how far the others are.
  return step.outcome;
}

FileSource::Outcome FileSource::decode_more() {
  const Outcome outcome = pass_->send_more();
  const std::vector<std::string>& met = pass_->decoder().fields().met();
  if (inference_.is_provisional()) check_new_fields(met, fields_checked_);
  // Only a query that reads every column can be said to miss another.
  if (!declared().columns && !inference_.has_seen_all() &&
      std::ranges::count(decoded_.reads, false) == 0)
    notices_.new_fields(findings(), met);
  if (outcome == Outcome::ended) end_input();
  return outcome;
}

void FileSource::end_input() {
  if (!header() && findings().events() > 0 && !setup_.format.has_optional_columns)
    notices_.absent_columns(decoded_, pass_->decoder().fields().met(), declared().paths);
  notices_.null_starts(pass_->decoder().null_starts());
  later([this] { is_confirmed_ = true; });
  if (!skipping_.is_done())
    notices_.say("it has fewer records than an earlier run took from it, so it has changed since");
  // The next run has another pipe, which goes on where this one stopped.
  const bool goes_on = sending_.has_state && !taken_;
  target_(goes_on ? Entry::Body(Entry::Close()) : Entry::End(), {});
}

}  // namespace whilst
