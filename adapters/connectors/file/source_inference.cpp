#include "adapters/connectors/file/source_inference.hpp"

#include "engine/text/wording.hpp"

namespace whilst {
namespace {

constexpr std::size_t kPipeSampleEvents = 1000;
/// A pipe's sample grows up to this while it leaves a type, the decimal mark or a date open.
constexpr std::size_t kMostSampleBytes = std::size_t{16} << 20U;
constexpr std::size_t kSeenAtOnce = 1024;

}  // namespace

SourceInference::SourceInference(Options options)
    : options_(std::move(options)),
      conventions_(std::make_shared<Conventions>(files_to_scan())),
      inference_(options_.times, conventions_,
                 !options_.files.empty() && is_pipe_place(options_.files[0])) {}

Conventions::Files SourceInference::files_to_scan() {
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
  return {std::move(names), std::move(text_fields), std::bind_front(&SourceInference::scan, this),
          written_at};
}

void SourceInference::scan(const std::string& file, FieldMap& fields,
                           const Conventions::Files::See& see) {
  std::optional<ComputedTime> computed = options_.added->asked_for(fields, conventions_);
  const auto complete_and_see = [&](TextRecord& record, const RecordParser& parser) {
    if (computed) computed->add_to(record, fields, true);
    return see(record, parser.delimiter());
  };
  if (is_pipe()) {
    scan_sample(fields, complete_and_see);
    return;
  }
  RecordFile::Setup quiet = *options_.setup;
  quiet.on_read = nullptr;
  RecordFile records(file.empty() ? file_->file().second_place() : file, quiet, fields);
  try {
    while (records.next() && complete_and_see(records.record(), records.parser())) {
    }
  } catch (const RunError&) {  // NOLINT(bugprone-empty-catch): decoding reports it, in its turn.
  }
}

void SourceInference::scan_sample(
    FieldMap& fields, const std::function<bool(TextRecord&, const RecordParser&)>& see) {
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

void SourceInference::open() { open_next_file(); }

bool SourceInference::open_next_file() {
  if (files_opened_ == options_.files.size()) return false;
  inference_.end_file();
  file_ = std::make_unique<RecordFile>(options_.files[files_opened_++], *options_.setup,
                                       inference_.fields(), options_.added);
  return true;
}

bool SourceInference::go_on() {
  for (; file_ && !is_complete(); ++records_) {
    const bool saw_block = see_block();
    if ((saw_block || records_ % kSeenAtOnce == 0) && has_sample()) return is_provisional_ = true;
    if (saw_block) continue;
    const bool has_record = file_->next();
    if (!header_ || (!has_record && files_opened_ == 1)) header_ = file_->parser().header();
    if (has_record) {
      see(file_->record());
      continue;
    }
    if (!file_->ended()) return knows_enough() && !is_in_doubt();
    options_.on_end(*file_);
    if (!open_next_file()) return has_seen_all_ = true;
  }
  return true;
}

void SourceInference::see(const TextRecord& record) {
  inference_.see(record);
  // The first time is all that it needs.
  options_.added->computes = !inference_.knows_kind_of_time() || inference_.events() == 0;
}

bool SourceInference::see_block() {
  if (is_pipe() || options_.declared_columns) return false;
  return file_->next_block(block_, kSeenAtOnce, [this](RecordBlock& block) {
    return inference_.see(block, file_->record().file);
  });
}

/// A column with no type may have been planned away, and would then not be checked.
bool SourceInference::has_sample() const {
  return options_.sampling && inference_.events() >= options_.sampling->events &&
         inference_.knows_kind_of_time() && inference_.has_uniform_times() &&
         !inference_.has_untyped_column(options_.sampling->is_named);
}

bool SourceInference::knows_enough() const {
  return options_.declared_columns && inference_.knows_kind_of_time() &&
         (is_pipe() || inference_.unseen_time_option() == nullptr);
}

/// A pipe's sample has what has arrived, even where less would do.
bool SourceInference::is_complete() {
  if (options_.declared_columns && options_.times.by_arrival) return true;
  if (!is_pipe()) return knows_enough();
  return inference_.events() >= kPipeSampleEvents && !is_in_doubt();
}

bool SourceInference::is_in_doubt() {
  if (file_->kept_text().size() > std::min(kMostSampleBytes, options_.setup->most_held / 2))
    return false;
  if (!options_.declared_columns &&
      inference_.has_untyped_column([](const auto& /*name*/) { return true; }))
    return true;
  if (conventions_->is_in_doubt() && records_ >= 2 * records_at_revision_) {
    records_at_revision_ = records_;
    conventions_->revise(options_.times.cells.times().spelling());
  }
  return conventions_->is_in_doubt();
}

/// The first records were judged before the later ones had arrived.
void SourceInference::see_sample_again() {
  conventions_->revise(options_.times.cells.times().spelling());
  inference_ = Inference(options_.times, conventions_, false);
  options_.added->computes = true;
  scan_sample(inference_.fields(), [&](TextRecord& record, const RecordParser& /*parser*/) {
    options_.added->add_to(record, inference_.fields(), file_->file().name());
    see(record);
    return true;
  });
}

void SourceInference::finish() {
  if (is_pipe()) sample_ = file_->kept_text().substr(0, 2 * kMostSampleBytes);
  if (is_pipe() && conventions_->has_been_asked()) see_sample_again();
  inference_.finish(header_);
}

}  // namespace whilst
