#include "adapters/batch/batch_job.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "adapters/io/cores.hpp"
#include "adapters/job/feeder.hpp"
#include "adapters/options/memory_plan.hpp"
#include "engine/text/wording.hpp"

namespace whilst {
BatchJob::BatchJob(SourceText script, const Bindings& bindings, BatchSetup setup)
    : script_name_(script.name),
      observer_(std::move(setup.observer)),
      memory_limit_(setup.memory_limit),
      extensions_(bindings.extensions),
      program_(std::move(script), bindings.constants, extensions_),
      inputs_(program_.inputs()),
      playback_(setup.recording
                    ? std::make_unique<record::Playback>(*setup.recording, observer_.notify)
                    : nullptr),
      threads_(setup.threads.value_or(is_live() ? 1 : usable_cores())),
      query_threads_(query_threads(setup.threads.has_value())),
      outputs_({OutputFile::Mode::replace, is_live() ? Shape::edge : Shape::interval, &extensions_,
                observer_.before_results}) {
  if (playback_) playback_->declare_inputs(inputs_, program_);
  bindings.apply_to_inputs(inputs_, program_);

  Query query;
  sql::NamedStreams views;
  std::vector<sql::BoundOutput> outputs = bind(query, views);
  bindings.apply_to_outputs(outputs, inputs_);
  for (sql::BoundOutput& output : outputs) {
    // Yesterday's incident pages nobody.
    if ((playback_ || !setup.writes_results) && is_address(place_of(output)))
      output.declaration.place.reset();
  }
  setup.writes_results ? add_outputs(outputs, query) : add_unwritten_outputs(outputs, query);
  if (!setup.names_views) views.clear();
  plan_ = detail::plan_with_views(query, setup.plan, views);
  if (is_live()) plan_ = plan_->live();
}

const InputUse& BatchJob::use_of(const std::string& input) const {
  return *std::ranges::find(plan().inputs(), input, &InputUse::name);
}

std::vector<FileSource*> BatchJob::sources() {
  std::vector<FileSource*> all;
  for (FileSource& source : sources_) all.push_back(&source);
  return all;
}

std::vector<sql::BoundInput> BatchJob::add_inputs(Query& query) {
  const SourceContext context{&extensions_,
                              observer_.notify,
                              program_.reads_file_names(),
                              std::bind_front(&BatchJob::note_read, this),
                              is_live(),
                              MemoryPlan(memory_limit_).held_text()};
  std::vector<record::RecordedInput*> recorded;
  for (sql::Declaration& input : inputs_) {
    recorded.push_back(playback_ ? playback_->add_input(input, context) : nullptr);
    if (recorded.back() != nullptr) continue;
    if (playback_ && input.place && is_address(input.place->text)) input.place.reset();
    sources_.emplace_back(input, context);
  }
  begin_reading(true);
  for (FileSource& source : sources_) source.open();
  survey_all(sources(), has_threads_for_text() ? threads_ : 1);
  std::vector<sql::BoundInput> bound;
  auto source = sources_.begin();
  for (const record::RecordedInput* input : recorded)
    bound.push_back(input != nullptr ? input->add_to(query) : source++->add_to(query));
  return bound;
}

bool BatchJob::has_threads_for_text() const {
  constexpr std::size_t kLeastMemory = std::size_t{128} << 20U;
  return threads_ > 1 && memory_limit_.value_or(SIZE_MAX) >= kLeastMemory;
}

/// The order of results depends on this, so a recording is replayed with as many as made it.
std::size_t BatchJob::query_threads(bool are_stated) const {
  if (playback_ && !are_stated && playback_->latest_run().threads > 0)
    return playback_->latest_run().threads;
  // Decoding and encoding are at least one core's work.
  return threads_ - (has_threads_for_text() && !is_live() ? 1 : 0);
}

std::size_t BatchJob::batch_size(const BatchOptions& options) const {
  const std::size_t recorded = playback_ ? playback_->latest_run().batch_size : 0;
  return options.batch_size.value_or(recorded > 0 ? recorded : RuntimeOptions().batch_size);
}

void BatchJob::note_read(std::uint64_t bytes) {
  bytes_read_ += bytes;
  if (std::this_thread::get_id() != own_thread_) return;
  progress_.bytes = bytes_read_;
  if (observer_.on_progress) observer_.on_progress(progress_);
}

void BatchJob::begin_reading(bool is_survey) {
  bytes_read_ = 0;
  progress_ = {is_survey, 0, playback_ && !is_survey ? playback_->bytes() : 0};
  for (const FileSource& source : sources_) {
    if (is_survey ? source.declared().columns.has_value() : !use_of(source.name()).used) continue;
    for (const std::string& file : source.files()) {
      std::error_code unknown;
      const std::uintmax_t size = std::filesystem::file_size(file, unknown);
      if (!unknown) progress_.total_bytes += size;
    }
  }
}

std::vector<sql::BoundOutput> BatchJob::bind(Query& query, sql::NamedStreams& views) {
  const std::vector<sql::BoundInput> inputs = add_inputs(query);
  try {
    return program_.outputs(inputs, query, &views);
  } catch (const QueryError& error) {
    // The cause may be a column on that line which was not inferred to be a number.
    const std::string message = lower_case(error.what());
    const auto is_named = [&](const std::string& column) {
      return message.find(lower_case(column)) != std::string::npos;
    };
    for (const FileSource& source : sources_) source.warn_of_strays(is_named);
    throw;
  }
}

void BatchJob::add_outputs(const std::vector<sql::BoundOutput>& outputs, Query& query) {
  outputs_.protect(program_);
  for (const FileSource& source : sources_) outputs_.protect(source.name(), source.files());
  for (const sql::BoundOutput& output : outputs) {
    FileOutputs::Sink& sink = outputs_.add(output, outputs);
    const sql::Name& name = sink.format.name();
    name.at.blame([&] { query.output(name.text, sink.format.stream(), sink.format.options()); });
    query.subscribe(name.text, sink.subscriber());
    formats_.push_back(&sink.format);
  }
}

void BatchJob::add_unwritten_outputs(const std::vector<sql::BoundOutput>& outputs, Query& query) {
  for (const sql::BoundOutput& output : outputs) {
    const OutputFormat& format = unwritten_.emplace_back(
        output, OutputFormat::Context{&extensions_, is_live() ? Shape::edge : Shape::interval,
                                      place_of(output), false, true});
    const sql::Name& name = format.name();
    name.at.blame([&] { query.output(name.text, format.stream(), format.options()); });
    formats_.push_back(&format);
  }
}

void BatchJob::check_inputs() const {
  for (const FileSource& source : sources_) {
    const sql::Declaration& input = source.declared();
    const std::string& name = source.name();
    if (!use_of(name).used) {
      if (input.place && !input.is_imported)
        observer_.notify(fmt::format("no output uses input {}", quote(name)));
    } else if (!input.place) {
      input.name.at.fail(fmt::format("input {} {}has no file; add FROM 'file', or -i {}=FILE",
                                     quote(name), playback_ ? "is not in the recording, and " : "",
                                     printable(name)));
    }
  }
}

void BatchJob::warn() const {
  // A file with no delay is held whole in any case.
  const bool streams = is_live() || std::ranges::any_of(sources_, [](const FileSource& source) {
                         return source.is_pipe() || !source.is_manual();
                       });
  for (const Warning& warning : plan().warnings()) {
    // The keys of a run come to an end.
    if (warning.kind == Warning::Kind::keeps_keys) continue;
    if (streams || warning.kind != Warning::Kind::growing_state)
      observer_.notify("warning: " + warning.message);
  }
}

Stats BatchJob::run(const BatchOptions& options) {
  check_inputs();
  warn();
  outputs_.open(options.rejects, options.on_temporary);
  if (has_threads_for_text()) outputs_.write_behind();
  OutputFile* page =
      options.timeline ? &outputs_.open_another(*options.timeline, options.on_temporary) : nullptr;
  Trace drawn;
  Trace* trace = page != nullptr ? &drawn : options.trace;
  if (page != nullptr) wish_for_timeline(plan().internals(), drawn);
  if (options.record) start_recording(*options.record, batch_size(options));
  begin_reading(false);
  try {
    Stats stats = feed(options, trace);
    if (trace != nullptr) trace->finish();
    if (page != nullptr) {
      append(page->text(), timeline_page(plan().internals(), drawn,
                                         {script_name_, formats_[0]->layout().time_unit,
                                          observer_.notify, skipped_}));
    }
    if (recorder_) recorder_->writer().sync();
    outputs_.commit();
    return stats;
  } catch (const RejectError& error) {
    outputs_.commit_rejects(error.reject());
    throw;
  } catch (const ReaderGone& error) {
    if (outputs_.files().size() == 1) throw;
    throw RunError(fmt::format("{}, so the run has stopped, and no file is kept", error.what()));
  }
}

void BatchJob::start_recording(const record::RecordOptions& options, std::size_t batch_size) {
  record::RunDescription run{.threads = query_threads_, .batch_size = batch_size};
  for (const FileSource& source : sources_)
    run.inputs.push_back(use_of(source.name()).used ? source.describe()
                                                    : record::InputDescription());
  recorder_.emplace(disk_, options, false)
      .start({.run = std::move(run),
              .first = {0, to_time(now())},
              .most_pending = MemoryPlan(memory_limit_).unwritten_log(),
              .notify = observer_.notify});
}

Stats BatchJob::feed(const BatchOptions& options, Trace* trace) {
  const auto on_reject = [&](const Reject& reject) {
    if (options.on_reject) options.on_reject(reject);
    outputs_.add_reject(reject);
    skipped_.see(reject);
  };
  const RuntimeOptions runtime{
      .batch_size = batch_size(options),
      .threads = query_threads_,
      .memory_limit = memory_limit_,
      .on_reject = on_reject,
      .internal = {recorder_ ? &*recorder_ : nullptr, trace, options.profile}};
  const bool keeps_text = outputs_.keeps_rejects() || trace != nullptr;
  const auto flush = [this] { outputs_.flush(); };
  if (!playback_)
    return feed_to_the_end(plan(), sources(),
                           {runtime, keeps_text, observer_.notify, flush, has_threads_for_text()});
  return playback_->run(
      plan(), sources(),
      {runtime, keeps_text, options.speed, flush, std::bind_front(&BatchJob::note_read, this)});
}

}  // namespace whilst
