#include "adapters/connectors/file/source_survey.hpp"

#include "engine/text/wording.hpp"

namespace whilst {
namespace {

constexpr std::size_t kPipeSampleEvents = 1000;
/// A pipe's sample grows up to this while it leaves a type, the decimal mark or a date open.
constexpr std::size_t kMostSampleBytes = std::size_t{16} << 20U;
constexpr std::size_t kSurveyedAtOnce = 1024;

}  // namespace

SourceSurvey::SourceSurvey(Options options)
    : options_(std::move(options)),
      conventions_(std::make_shared<Conventions>(files_to_scan())),
      survey_(options_.times, conventions_,
              !options_.files.empty() && is_pipe_place(options_.files[0])) {}

Conventions::Files SourceSurvey::files_to_scan() {
  const auto written_at = [this](const std::string& file) {
    if (is_pipe()) return Conventions::system_time();
    return file.empty() ? file_->file().written_at() : InputFile(file).written_at();
  };
  std::vector<std::string> names(options_.files.begin(), options_.files.end());
  if (names.size() == 1) names[0].clear();
  std::vector<std::string> text_fields;
  for (const Field& column : options_.declared_columns.value_or(Schema())) {
    if (column.type == Type::string) text_fields.push_back(column.name);
  }
  return {std::move(names), std::move(text_fields), std::bind_front(&SourceSurvey::scan, this),
          written_at};
}

void SourceSurvey::scan(const std::string& file, FieldMap& fields,
                        const Conventions::Files::See& see) {
  // Only the one that is asked about is computed, since it may itself ask about others.
  std::optional<ComputedTime> computed;
  for (const ComputedTime& time : *options_.computed_times) {
    if (!fields.names().empty() && same_name(fields.names().back(), time.setting().value))
      computed = time;
  }
  if (computed) {
    computed->follow(conventions_);
    for (const std::string& field : computed->needs()) fields.share(field);
  }
  const auto complete_and_see = [&](TextRecord& record, const RecordParser& parser) {
    if (computed) computed->add_to(record, fields, true);
    return see(record, parser);
  };
  if (is_pipe()) {
    scan_sample(fields, complete_and_see);
    return;
  }
  RecordFile::Setup quiet = *options_.setup;
  quiet.complete = nullptr;
  quiet.on_read = nullptr;
  RecordFile records(file.empty() ? file_->file().second_place() : file, quiet, fields);
  try {
    while (records.next() && complete_and_see(records.record(), records.parser())) {
    }
  } catch (const RunError&) {  // NOLINT(bugprone-empty-catch): decoding reports it, in its turn.
  }
}

void SourceSurvey::scan_sample(FieldMap& fields,
                               const std::function<bool(TextRecord&, const RecordParser&)>& see) {
  TextBuffer text;
  text.append(sample_ ? *sample_ : file_->kept_text());
  if (has_seen_all_) text.end();
  const std::unique_ptr<RecordParser> parser = options_.setup->format.make_parser(text, fields);
  try {
    for (TextRecord record; parser->next(record) && see(record, *parser);) {
    }
  } catch (const RunError&) {  // NOLINT(bugprone-empty-catch): decoding reports it, in its turn.
  }
}

void SourceSurvey::open() { open_next_file(); }

bool SourceSurvey::open_next_file() {
  if (files_opened_ == options_.files.size()) return false;
  survey_.end_file();
  file_ = std::make_unique<RecordFile>(options_.files[files_opened_++], *options_.setup,
                                       survey_.fields());
  return true;
}

bool SourceSurvey::go_on() {
  const auto see = [this](const RecordBlock& block) { return survey_.see(block); };
  for (; file_ && !is_complete(); ++records_) {
    if (records_ % kSurveyedAtOnce == 1 && !is_pipe() && !options_.declared_columns) {
      while (file_->next_block(kSurveyedAtOnce, see)) {
      }
    }
    const bool has_record = file_->next();
    if (!header_ || (!has_record && files_opened_ == 1)) header_ = file_->parser().header();
    if (has_record) {
      survey_.see(file_->record());
      continue;
    }
    if (!file_->ended()) return knows_enough() && !is_in_doubt();
    options_.on_end(*file_);
    if (!open_next_file()) return has_seen_all_ = true;
  }
  return true;
}

bool SourceSurvey::knows_enough() const {
  return options_.declared_columns && survey_.knows_kind_of_time() &&
         (is_pipe() || survey_.unseen_time_option() == nullptr);
}

/// A pipe's sample has what has arrived, even where less would do.
bool SourceSurvey::is_complete() {
  if (options_.declared_columns && options_.times.by_arrival) return true;
  if (!is_pipe()) return knows_enough();
  return survey_.events() >= kPipeSampleEvents && !is_in_doubt();
}

bool SourceSurvey::is_in_doubt() {
  if (file_->kept_text().size() > std::min(kMostSampleBytes, options_.setup->most_held / 2))
    return false;
  if (!options_.declared_columns && survey_.has_untyped_column()) return true;
  if (conventions_->is_in_doubt() && records_ >= 2 * records_at_revision_) {
    records_at_revision_ = records_;
    conventions_->revise(options_.times.cells.times().spelling());
  }
  return conventions_->is_in_doubt();
}

/// The first records were judged before the later ones had arrived.
void SourceSurvey::survey_sample_again() {
  conventions_->revise(options_.times.cells.times().spelling());
  survey_ = Survey(options_.times, conventions_, false);
  scan_sample(survey_.fields(), [&](TextRecord& record, const RecordParser& /*parser*/) {
    if (options_.setup->complete)
      options_.setup->complete(record, survey_.fields(), file_->file().name());
    survey_.see(record);
    return true;
  });
}

void SourceSurvey::finish() {
  if (is_pipe()) sample_ = file_->kept_text().substr(0, 2 * kMostSampleBytes);
  if (is_pipe() && conventions_->has_been_asked()) survey_sample_again();
  survey_.finish(header_);
}

}  // namespace whilst
