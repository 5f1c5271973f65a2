#include "adapters/connectors/file/file_source.hpp"

#include <fmt/core.h>
#include <poll.h>

#include <algorithm>

#include "engine/text/wording.hpp"

namespace whilst {
namespace {

// Long records make a batch end sooner.
constexpr std::size_t kBatchBytes = std::size_t{4} << 20U;

std::string shown_place(const sql::Declaration& declared, std::span<const std::string> files) {
  if (!declared.place) return {};
  if (declared.place->text == kStandardPlace) return "<stdin>";
  return files.size() == 1 ? files[0] : declared.place->text;
}

}  // namespace

FileSource::FileSource(sql::Declaration input, SourceContext context)
    : PulledSource(std::move(input)),
      context_(std::move(context)),
      files_(declared().place ? files_at(*declared().place) : std::vector<std::string>()),
      options_(read_input_options(declaration().settings)),
      files_share_cti_(options_.progress == Progress::shared),
      time_options_(TimeOptions::read(declaration().settings)),
      setup_{name(),
             InputFormat(declaration(), files_, *context_.extensions),
             files_.size() > 1,
             {},
             [this](std::uint64_t bytes) {
               if (context_.on_read) later(std::bind_front(context_.on_read, bytes));
             },
             context_.most_held},
      notices_([this](const std::string& text) { later(std::bind_front(context_.notify, text)); },
               name(), shown_place(declared(), files_)),
      inference_(fit_options_to_files()) {
  computed_times_ = ComputedTime::all_of(time_options_, declared().columns.value_or(Schema()));
  for (ComputedTime& time : computed_times_) time.follow(inference_.conventions());
  if (context_.is_served && !setup_.format.is_user_code &&
      setup_.format.framing != Framing::messages)
    setup_.replaced_bytes = &replaced_bytes_;
  if (context_.names_files || !computed_times_.empty())
    setup_.complete = std::bind_front(&FileSource::complete, this);
}

SourceInference::Options FileSource::fit_options_to_files() {
  ignore_input_connectors(declaration().settings);
  declaration().settings.refuse_unknown("an input");
  options_.source = shown_place(declared(), files_);
  const bool are_regular = !files_.empty() && !is_pipe_place(files_[0]);
  fit_to_files(options_, {files_.size(), are_regular, context_.is_served});
  if (are_regular) time_options_.by_arrival = false;
  return {files_,
          &setup_,
          &computed_times_,
          time_options_,
          declared().columns,
          std::bind_front(&FileSource::tell_of_parsing, this)};
}

void FileSource::complete(TextRecord& record, FieldMap& fields, const std::string& file) {
  if (context_.names_files)
    name_file(record, fields, std::string_view(file).substr(context_.added_folder.size()));
  for (ComputedTime& time : computed_times_)
    time.add_to(record, fields,
                decoder_ || !findings().knows_kind_of_time() || findings().events() == 0);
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
  return {declared().name,
          {stream, findings().time_fields(), findings().is_blank() && !declared().columns},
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
  for (const std::string& doubt : decoder_->take_doubts(files_.size() > 1 ? name : ""))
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
  for (const ComputedTime& time : computed_times_) {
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
  for (const ComputedTime& time : computed_times_) {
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
    if (column.type == Type::timestamp) time_fields.push_back(column.name);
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
  Decoder& decoder = decoder_.emplace(decoding(), [this](Entry::Body body, std::string copies) {
    skipping_.pass_on(std::move(body), std::move(copies), target_);
  });
  for (ComputedTime& time : computed_times_) {
    time.follow(inference_.conventions());
    for (const std::string& field : time.needs()) decoder.fields().share(field);
  }
  if (files_.size() == 1) {
    inference_.file()->rewind(decoder.fields());
    return;
  }
  merge_ = std::make_unique<FileMerge>(
      files_, setup_, decoder,
      FileMerge::Options{!is_manual() && !files_share_cti_, files_share_cti_,
                         std::bind_front(&FileSource::end_file, this)});
}

Decoder::Options FileSource::decoding() const {
  const bool is_sampled = !declared().columns && !inference_.has_seen_all();
  // A copy of the text would not say which file it is from.
  const Copying copying = files_.size() > 1 ? Copying::fields : setup_.format.copying;
  return {.times = times_,
          .time_options = time_options_,
          .conventions = inference_.conventions(),
          .use = decoded_,
          .keep_text = sending_.keep_text,
          .is_inferred = !declared().columns,
          .inferred_from = is_sampled ? findings().events() : context_.inferred_from,
          .copying = sending_.is_recorded || context_.has_copy_column ? copying : Copying::none,
          .copies_into_column = context_.has_copy_column};
}

const TextRecord* FileSource::next_record() {
  if (merge_) return merge_->next();
  return inference_.file()->next() ? &inference_.file()->record() : nullptr;
}

bool FileSource::may_use_other_threads() const {
  return !files_.empty() && !is_pipe() && !setup_.format.is_user_code && computed_times_.empty();
}

void FileSource::decode_ahead(Executor& pool) {
  constexpr std::size_t kStepsAhead = 16;
  target_ = [this, target = std::move(target_)](Entry::Body body, std::string copies) {
    later([&target, body = std::move(body), copies = std::move(copies)]() mutable {
      target(std::move(body), std::move(copies));
    });
  };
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
  return step.outcome;
}

FileSource::Outcome FileSource::decode_more() {
  const auto decode = [this](const RecordBlock& block) { return decoder_->add(block); };
  if (!merge_ && inference_.file()->next_block(sending_.batch_size, decode)) return Outcome::sent;
  std::size_t bytes = 0;
  bool sent = false;
  while (!sent && decoder_->unsent() < sending_.batch_size && bytes < kBatchBytes) {
    const TextRecord* record = next_record();
    if (record == nullptr) break;
    sent = decoder_->add(*record);
    if (decoder_->unsent() > 0) bytes += record->text.size();
  }
  if (sent || decoder_->unsent() > 0) {
    decoder_->send();
    // Only a query that reads every column can be said to miss another.
    if (!declared().columns && !inference_.has_seen_all() &&
        std::ranges::count(decoded_.reads, false) == 0) {
      notices_.new_fields(findings(), decoder_->fields().met());
    }
    return Outcome::sent;
  }
  if (!merge_ && !inference_.file()->ended()) return Outcome::blocked;
  end_input();
  return Outcome::ended;
}

void FileSource::end_input() {
  if (!header() && findings().events() > 0)
    notices_.absent_columns(decoded_, decoder_->fields().met(), declared().paths);
  notices_.null_starts(decoder_->null_starts());
  if (!merge_) end_file(*inference_.file());
  if (!skipping_.is_done())
    notices_.say("it has fewer records than an earlier run took from it, so it has changed since");
  // The next run has another pipe, which goes on where this one stopped.
  const bool goes_on = sending_.has_state && !taken_;
  target_(goes_on ? Entry::Body(Entry::Close()) : Entry::End(), {});
}

}  // namespace whilst
