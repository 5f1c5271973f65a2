#include "adapters/files/file_source.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "engine/text/wording.hpp"

namespace whilst {
namespace {

constexpr std::size_t kPipeSampleEvents = 1000;
// Long records make a batch end sooner.
constexpr std::size_t kBatchBytes = std::size_t{4} << 20U;

}  // namespace

FileSource::FileSource(sql::Declaration declared, Notify notify)
    : declared_(std::move(declared)),
      notify_(std::move(notify)),
      options_(read_input_options(declared_.settings)),
      time_options_(TimeOptions::read(declared_.settings)),
      survey_(time_options_) {
  read_format_options();
  declared_.settings.refuse_unknown("an input");
}

void FileSource::read_format_options() {
  Settings& settings = declared_.settings;
  const auto by_name =
      has_place() ? format_by_extension(file_place(*declared_.place)) : std::nullopt;
  format_ = settings
                .choice<TextFormat>("format", {{"jsonl", TextFormat::jsonl},
                                               {"csv", TextFormat::csv},
                                               {"tsv", TextFormat::tsv}})
                .value_or(by_name.value_or(TextFormat::jsonl));
  if (format_ == TextFormat::jsonl)
    refuse_csv_options(settings, {"delimiter", "header", "skip", "null"});
  csv_ = {read_delimiter(settings),
          settings.boolean("header").value_or(true),
          settings.count("skip").value_or(0),
          settings.text("null"),
          {}};
  if (format_ == TextFormat::tsv && !csv_.delimiter) csv_.delimiter = '\t';
  for (const Field& field : declared_.columns.value_or(Schema())) csv_.names.push_back(field.name);
}

bool FileSource::is_manual() const {
  return !options_.delay && options_.advance.value_or(Advance::manual) == Advance::manual;
}

void FileSource::open() {
  if (!has_place()) return;
  file_.emplace(declared_.place->text);
  options_.source = file_->name();
  notices_.emplace(notify_, name(), file_->name());
  parser_ = make_parser(survey_.fields());
}

std::unique_ptr<RecordParser> FileSource::make_parser(FieldMap& fields) {
  if (format_ == TextFormat::jsonl) return make_jsonl_parser(file_->buffer(), fields);
  return make_csv_parser(file_->buffer(), fields, csv_);
}

/// False at the end, or if a pipe has no more for now.
bool FileSource::next_record() {
  for (;;) {
    try {
      if (parser_->next(record_)) return true;
    } catch (const RunError& error) {
      throw RunError(Reject{{}, name(), file_->name(), parser_->line(), error.what()}.message());
    }
    if (file_->buffer().ended() || !file_->read()) return false;
  }
}

bool FileSource::survey() {
  if (!file_) return true;
  while (!survey_is_complete()) {
    if (!next_record()) return surveyed_all_ = file_->buffer().ended();
    survey_.see(record_);
  }
  return true;
}

bool FileSource::survey_is_complete() const {
  if (is_pipe() && survey_.events() >= kPipeSampleEvents) return true;
  if (!declared_.columns || !survey_.knows_kind_of_time()) return false;
  return is_pipe() || survey_.unseen_time_option() == nullptr;
}

bool FileSource::survey_would_do() const {
  return survey_.knows_kind_of_time() ||
         (survey_.saw_bad_record() && options_.on_error == OnError::fail);
}

sql::BoundInput FileSource::add_to(Query& query) {
  survey_.finish(parser_ ? parser_->header() : std::nullopt);
  check_time_fields();
  options_.time = survey_.times().kind;
  options_.points = survey_.saw_only_points();
  if (file_) remark_on_layout();
  const Setting* delay = declared_.settings.find("delay");
  const Stream<> stream = (delay != nullptr ? delay->value_at : declared_.name.at).blame([&] {
    return query.input(name(), schema(), options_);
  });
  return {declared_.name,
          {stream, survey_.time_fields(), survey_.is_blank() && !declared_.columns}};
}

void FileSource::remark_on_layout() const {
  if (!parser_->remark().empty()) notices_->say(parser_->remark());
  if (time_options_.shape) return;
  if (options_.time == TimeKind::timeless) notices_->no_time_column();
  if (knows_all_fields() && survey_.lacks_ends()) notices_->no_end_column();
}

void FileSource::warn_of_strays(const SourceNotices::ColumnTest& matters) const {
  if (file_ && !declared_.columns) notices_->strays(survey_, format_ != TextFormat::jsonl, matters);
}

void FileSource::check_time_fields() const {
  const Setting* unseen = survey_.unseen_time_option();
  // A pipe's first records may all be open, and so have no end.
  if (unseen == nullptr || (same_name(unseen->name, "end") && !knows_all_fields())) return;
  unseen->value_at.fail(fmt::format("{} has no field {}{}", printable(file_->name()),
                                    quote(unseen->value),
                                    suggest(unseen->value, survey_.all_fields(), "it has")));
}

Schema FileSource::schema() const {
  if (declared_.columns) return *declared_.columns;
  Schema inferred = survey_.columns();
  for (Field& field : inferred) {
    // Whatever the rest of a pipe brings, a string holds it.
    if (field.type == Type::null && !surveyed_all_) field.type = Type::string;
  }
  return inferred;
}

void FileSource::start(const InputUse& use, BatchProducer producer, std::size_t batch_size,
                       bool keep_text) {
  use_ = use;
  if (const auto header = parser_->header()) notices_->absent_columns(use, *header);
  warn_of_strays([&](const std::string& column) {
    const auto field = std::ranges::find(use.schema, column, &Field::name);
    return use.reads[static_cast<std::size_t>(field - use.schema.begin())];
  });
  std::string advice;
  if (!declared_.columns) {
    advice =
        fmt::format("; the types were inferred from the first {}, so list them in CREATE INPUT",
                    count_of(survey_.events(), "record"));
  }
  producer_ = producer;
  batch_size_ = batch_size;
  decoder_.emplace(Decoder::Options{survey_.times(), time_options_.shape == InputShape::point,
                                    use.schema, use.reads, keep_text, advice},
                   std::move(producer));
  file_->rewind();
  parser_ = make_parser(decoder_->fields());
  record_ = {};
}

FileSource::Progress FileSource::send_more() {
  std::size_t bytes = 0;
  bool sent = false;
  while (!sent && decoder_->unsent() < batch_size_ && bytes < kBatchBytes && next_record()) {
    sent = decoder_->add(record_);
    if (decoder_->unsent() > 0) bytes += record_.text.size();
  }
  if (sent || decoder_->unsent() > 0) {
    decoder_->send();
    // Only a query that reads every column can be said to miss another.
    if (!declared_.columns && !surveyed_all_ && std::ranges::count(use_.reads, false) == 0) {
      notices_->new_fields(survey_, decoder_->fields().met());
    }
    return Progress::sent;
  }
  if (!file_->buffer().ended()) return Progress::blocked;
  if (!parser_->header() && survey_.events() > 0)
    notices_->absent_columns(use_, decoder_->fields().met());
  notices_->infinite_times(decoder_->infinite_times());
  producer_->close();
  return Progress::ended;
}

}  // namespace whilst
