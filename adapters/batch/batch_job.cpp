#include "adapters/batch/batch_job.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "adapters/connectors/columns/column_source.hpp"
#include "adapters/connectors/file_inputs.hpp"
#include "adapters/connectors/registry.hpp"
#include "adapters/io/cores.hpp"
#include "adapters/job/feeder.hpp"
#include "adapters/options/memory_plan.hpp"
#include "engine/text/wording.hpp"

namespace whilst {

Stats run_batch(const SourceText& script, const Bindings& bindings, const BatchSetup& setup,
                const BatchOptions& options) {
  // User code may have effects, and a recording is written as the files are read.
  if (bindings.extensions.empty() && !setup.recording && !options.record) {
    Attempt attempt(setup.sample_events);
    BatchSetup held = setup;
    held.observer.notify = [&](const std::string& notice) {
      attempt.act(std::bind_front(setup.observer.notify, notice));
    };
    try {
      return BatchJob(script, bindings, std::move(held), &attempt).run(options);
    } catch (const std::exception&) {
      if (!attempt.is_in_doubt()) {
        attempt.settle();
        throw;
      }
    }
  }
  return BatchJob(script, bindings, setup).run(options);
}

BatchJob::BatchJob(SourceText script, const Bindings& bindings, BatchSetup setup, Attempt* attempt)
    : script_name_(script.name),
      attempt_(attempt),
      observer_(std::move(setup.observer)),
      memory_limit_(setup.memory_limit),
      writes_results_(setup.writes_results),
      frames_(std::move(setup.frames)),
      on_frame_(std::move(setup.on_frame)),
      connectors_(std::move(setup.connectors)),
      job_(std::move(script), bindings),
      playback_(setup.recording
                    ? std::make_unique<record::Playback>(*setup.recording, observer_.notify)
                    : nullptr),
      threads_(setup.threads.value_or(is_live() ? 1 : usable_cores())),
      query_threads_(query_threads(setup.threads.has_value())) {
  if (has_threads_for_text()) {
    pool_ = std::make_unique<Executor>(threads_ - 1, 1);
    pool_->start();
  }
  const auto declare = [this](std::vector<sql::Declaration>& inputs) {
    if (playback_) playback_->declare_inputs(inputs, program());
    declare_frames(inputs);
  };
  job_.bind({declare, std::bind_front(&BatchJob::make_source, this), [this] { infer_schemas(); },
             std::bind_front(&BatchJob::redirect, this),
             std::bind_front(&BatchJob::make_sink, this), is_trial(setup.is_served_script),
             setup.shown});
  // It is planned as the server planned it, since the order of results depends on that.
  const bool is_as_served =
      is_live() && writes_results_ && !setup.names_views && !playback_->latest_run().script.empty();
  job_.make_plan({setup.plan, is_live(), setup.names_views,
                  is_as_served ? std::optional(Generations()) : std::nullopt});
  stages_ = {{&job_, plan()}};
  if (is_as_served && setup.follows_reloads) follow_reloads(bindings);
  if (is_trial(setup.is_served_script) && writes_results_) tell_of_spared_files(bindings);
}

/// Whether the script is a server's, whose places are not for a run to write to.
bool BatchJob::is_trial(bool is_served_script) const {
  const auto has_address = [](const sql::Declaration& declared) {
    return declared.place && is_address(declared.place->text);
  };
  return is_served_script || is_live() || std::ranges::any_of(program().inputs(), has_address) ||
         std::ranges::any_of(program().declared_outputs(), has_address);
}

void BatchJob::tell_of_spared_files(const Bindings& bindings) const {
  for (const sql::Declaration& output : program().declared_outputs()) {
    const auto is_given = [&](const Bindings::Place& given) {
      return given.name.empty() || same_name(given.name, output.name.text);
    };
    if (!output.place || output.place->text == kStandardPlace || is_address(output.place->text) ||
        std::ranges::any_of(bindings.outputs, is_given))
      continue;
    observer_.notify(fmt::format(
        "output {} goes to standard output, since {} is a server's file; -o {}=FILE writes a file",
        quote(output.name.text), printable(output.place->text), printable(output.name.text)));
  }
}

void BatchJob::follow_reloads(const Bindings& bindings) {
  if (!earlier_scripts_.emplace(*playback_, job_, bindings).can_be_followed()) return;
  const auto unnamed = std::ranges::find(bindings.outputs, "", &Bindings::Place::name);
  stages_ = earlier_scripts_->bind(
      *outputs_, unnamed == bindings.outputs.end() ? std::nullopt : std::optional(unnamed->place));
  observer_.notify(fmt::format(
      "the server ran {} before this one, and so does the replay, unless --no-reloads is given",
      count_of(stages_.size() - 1, "script")));
}

void BatchJob::declare_frames(std::vector<sql::Declaration>& inputs) const {
  for (const FrameInput& given : frames_) {
    const auto is_it = [&](const sql::Declaration& input) {
      return same_name(input.name.text, given.name);
    };
    if (std::ranges::none_of(inputs, is_it)) inputs.push_back({{given.name, {}}});
  }
}

std::shared_ptr<Source> BatchJob::make_source(const sql::Declaration& input) {
  const SourceContext context{.extensions = &job_.extensions(),
                              .notify = observer_.notify,
                              .names_files = program().reads_file_names(),
                              .on_read = std::bind_front(&BatchJob::note_read, this),
                              .is_served = is_live(),
                              .most_held = MemoryPlan(memory_limit_).held_text(),
                              .sampling = sampling()};
  for (const FrameInput& given : frames_) {
    if (same_name(given.name, input.name.text))
      return std::make_shared<ColumnSource>(input, context, given.frame, given.index);
  }
  if (auto recorded = playback_ ? playback_->make_input(input, context) : nullptr) return recorded;
  if (const Connector* own = find_connector(connectors_, &Connector::make_source, input);
      own != nullptr && !playback_)
    return own->make_source(input, context);
  const Connector* connector = find_connector(library_connectors(), &Connector::make_source, input);
  // A question is answered from what the files hold now.
  if (connector != nullptr && !playback_ && writes_results_) {
    is_endless_ = true;
    return connector->make_source(input, context);
  }
  sql::Declaration file = input;
  if (playback_ && file.place && is_address(file.place->text)) file.place.reset();
  return make_file_input(std::move(file), context);
}

/// What a pipe has given cannot be read again.
std::optional<Sampling> BatchJob::sampling() const {
  const auto is_pipe = [](const sql::Declaration& input) {
    return input.place && is_pipe_place(input.place->text);
  };
  if (attempt_ == nullptr || program().describes() || std::ranges::any_of(inputs(), is_pipe))
    return std::nullopt;
  return Sampling{attempt_->sample_events(), std::bind_front(&sql::Program::mentions, &program())};
}

bool BatchJob::may_show(std::size_t bytes) {
  if (attempt_ == nullptr || attempt_->is_settled()) return true;
  held_bytes_ += bytes;
  const auto is_open = [](const FileSource* source) {
    return source->use().used && source->is_unconfirmed();
  };
  if (held_bytes_ <= MemoryPlan(memory_limit_).held_results() &&
      std::ranges::any_of(job_.sources_of_kind<FileSource>(), is_open))
    return false;
  settle();
  return true;
}

void BatchJob::settle() {
  if (attempt_ == nullptr) return;
  for (FileSource* source : job_.sources_of_kind<FileSource>()) source->confirm(pool_.get());
  attempt_->settle();
}

void BatchJob::infer_schemas() {
  begin_reading(true);
  const std::vector<FileSource*> files = job_.sources_of_kind<FileSource>();
  if (attempt_ != nullptr && !sampling()) attempt_->settle();
  infer_all(files, pool_.get());
  std::ranges::any_of(files, &FileSource::is_unconfirmed) ? attempt_->note_sample() : settle();
  outputs_.emplace(
      FileOutputs::Options{is_endless_ ? OutputFile::Mode::append : OutputFile::Mode::replace,
                           is_live() ? Shape::edge : Shape::interval, &job_.extensions(),
                           observer_.before_results, std::bind_front(&BatchJob::may_show, this)});
  outputs_->protect(job_);
}

/// Yesterday's incident pages nobody.
void BatchJob::redirect(std::span<sql::BoundOutput> outputs) const {
  for (sql::BoundOutput& output : outputs) {
    if ((playback_ || !writes_results_) && is_address(place_of(output)))
      output.declaration.place.reset();
  }
}

Job::Sinks BatchJob::make_sink(const sql::BoundOutput& output,
                               std::span<const sql::BoundOutput> all) {
  sql::Declaration declared = output.declaration;
  if (writes_results_ && on_frame_ && !declared.place) {
    OutputFormat format(output, {&job_.extensions(), Shape::interval, "", false, true});
    formats_.push_back(
        &frame_sinks_.emplace_back(std::make_shared<FrameSink>(std::move(format)))->format());
    return {frame_sinks_.back()};
  }
  if (const Connector* own = find_connector(connectors_, &Connector::make_sink, declared)) {
    if (is_endless_)
      declared.place->at.fail(
          "a run writes this when it ends, and this one follows a file; use `whilst serve`");
    OutputFormat& format = other_formats_.emplace_back(
        output, OutputFormat::Context{&job_.extensions(), Shape::interval, "", false});
    formats_.push_back(&format);
    return {connected_.emplace_back(own->make_sink(declared, {format, 0, false}))};
  }
  if (writes_results_ && asks_for_folder(declared)) {
    if (is_endless_)
      declared.place->at.fail(
          "a run writes its folder when it ends, and this one follows a file; use `whilst serve`");
    OutputFormat format = format_of_folder(output, all, job_.extensions());
    formats_.push_back(
        &folders_.emplace_back(std::make_shared<FolderSink>(declared, std::move(format), job_))
             ->format());
    return {folders_.back()};
  }
  if (writes_results_) {
    const auto sink = outputs_->add(output, all);
    formats_.push_back(&sink->format);
    return {sink};
  }
  formats_.push_back(&other_formats_.emplace_back(
      output, OutputFormat::Context{&job_.extensions(), is_live() ? Shape::edge : Shape::interval,
                                    place_of(output), false, true}));
  return {std::make_shared<Sink>(*formats_.back())};
}

bool BatchJob::has_threads_for_text() const {
  constexpr std::size_t kLeastMemory = std::size_t{128} << 20U;
  return threads_ > 1 && memory_limit_.value_or(SIZE_MAX) >= kLeastMemory;
}

/// The order of results depends on this, so a recording is replayed with as many as made it.
std::size_t BatchJob::query_threads(bool are_stated) const {
  if (playback_ && !are_stated && playback_->latest_run().threads > 0)
    return playback_->latest_run().threads;
  return threads_;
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

void BatchJob::begin_reading(bool is_inferring) {
  bytes_read_ = 0;
  progress_ = {is_inferring, 0, playback_ && !is_inferring ? playback_->bytes() : 0};
  for (const FileSource* source : job_.sources_of_kind<FileSource>()) {
    if (is_inferring ? source->declared().columns.has_value() : !source->use().used) continue;
    for (const std::string& file : source->files()) {
      std::error_code unknown;
      const std::uintmax_t size = std::filesystem::file_size(file, unknown);
      if (!unknown) progress_.total_bytes += size;
    }
  }
  for (const ColumnSource* source : job_.sources_of_kind<ColumnSource>())
    progress_.total_bytes += !is_inferring && source->use().used ? source->bytes() : 0;
}

void BatchJob::check_inputs() const {
  job_.tell_of_unused_inputs(observer_.notify);
  for (const FileSource* source : job_.sources_of_kind<FileSource>()) {
    if (!source->use().used || source->declared().place) continue;
    source->declared().name.at.fail(
        fmt::format("input {} {}has no file; add FROM 'file', or -i {}=FILE", quote(source->name()),
                    playback_ ? "is not in the recording, and " : "", printable(source->name())));
  }
}

void BatchJob::warn() const {
  // A file with no delay is held whole in any case.
  const auto may_go_on = [](const PulledSource* source) {
    return source->may_block() || !source->is_manual();
  };
  const bool streams =
      is_live() || std::ranges::any_of(job_.sources_of_kind<PulledSource>(), may_go_on);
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
  if (is_endless_ || outputs_->has_named_pipe({options.rejects, options.timeline})) settle();
  outputs_->open(options.rejects, options.on_temporary);
  for (const auto& folder : folders_) folder->open(memory_limit_);
  for (const auto& sink : connected_) sink->begin_run();
  if (pool_) outputs_->write_behind(*pool_);
  OutputFile* page =
      options.timeline ? &outputs_->open_another(*options.timeline, options.on_temporary) : nullptr;
  Trace drawn;
  const bool draws = page != nullptr || options.on_timeline;
  Trace* trace = draws ? &drawn : options.trace;
  if (draws) wish_for_timeline(plan().internals(), drawn);
  if (trace == nullptr && !options.record) {
    for (ColumnSource* source : job_.sources_of_kind<ColumnSource>())
      source->fit_to(plan().internals());
  }
  if (options.record) start_recording(*options.record, batch_size(options));
  begin_reading(false);
  try {
    Stats stats = feed(options, trace);
    settle();
    if (trace != nullptr) trace->finish();
    if (draws) {
      std::string text = timeline_page(
          plan().internals(), drawn,
          {script_name_, formats_[0]->layout().time_unit, observer_.notify, skipped_});
      page != nullptr ? append(page->text(), text) : options.on_timeline(std::move(text));
    }
    commit();
    return stats;
  } catch (const RejectError& error) {
    if (attempt_ == nullptr || attempt_->is_settled()) outputs_->commit_rejects(error.reject());
    throw;
  } catch (const ReaderGone& error) {
    if (outputs_->files().size() == 1) throw;
    throw RunError(fmt::format("{}, so the run has stopped, and no file is kept", error.what()));
  }
}

void BatchJob::commit() {
  if (recorder_) recorder_->writer().sync();
  for (const auto& folder : folders_) folder->close();
  note_read(0);  // The last chance to interrupt it.
  for (const auto& sink : connected_) sink->commit_run();
  outputs_->commit();
  for (const auto& folder : folders_) folder->commit();
  for (const auto& sink : frame_sinks_) on_frame_(sink->format(), sink->take());
}

void BatchJob::start_recording(const record::RecordOptions& options, std::size_t batch_size) {
  record::RunDescription run{false, job_.describe_inputs(), query_threads_, batch_size};
  recorder_.emplace(disk_, options, false)
      .start({.run = std::move(run),
              .first = {0, to_time(now())},
              .most_pending = MemoryPlan(memory_limit_).unwritten_log(),
              .notify = observer_.notify});
}

Stats BatchJob::feed(const BatchOptions& options, Trace* trace) {
  const auto on_reject = [&](const Reject& reject) {
    const bool shows = may_show(sizeof reject + reject.reason.size() + reject.text.size());
    if (options.on_reject)
      shows ? options.on_reject(reject) : attempt_->act(std::bind_front(options.on_reject, reject));
    outputs_->add_reject(reject);
    skipped_.see(reject);
  };
  const RuntimeOptions runtime{
      .batch_size = batch_size(options),
      .threads = query_threads_,
      .memory_limit = memory_limit_,
      .on_reject = on_reject,
      .internal = {.journal = recorder_ ? &*recorder_ : nullptr,
                   .trace = trace,
                   .profile = options.profile,
                   .is_reloadable = plan().internals().recipe.applied.contains(kPlanningApart)}};
  const bool keeps_text = outputs_->keeps_rejects() || trace != nullptr;
  const auto flush = [this] {
    if (may_show(0)) outputs_->flush();
  };
  if (!playback_)
    return feed_to_the_end(
        plan(), job_.sources_of_kind<PulledSource>(),
        {runtime, keeps_text, observer_.notify, flush, pool_.get(), [this] { note_read(0); }});
  return playback_->run(
      stages_, {runtime, keeps_text, options.speed, flush,
                std::bind_front(&BatchJob::note_read, this), !writes_results_, options.entries});
}

}  // namespace whilst
