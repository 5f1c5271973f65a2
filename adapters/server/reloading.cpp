// How a server takes up a changed script: at a start, and while it runs.

#include <fmt/core.h>

#include "adapters/server/server.hpp"
#include "engine/runtime/between_steps.hpp"
#include "engine/text/wording.hpp"

namespace whilst::serve {
namespace {

using Member = ServedJob::Member;

/// For a step that changes nothing that matters, so that its failure only refuses the reload.
void or_refuse(const std::function<void()>& step) {
  try {
    step();
  } catch (const RunError& error) {
    throw QueryError(error.what());
  }
}

/// Whether one that leaves has its address, so that it must wait for that.
bool follows_leaver(const Member& member, const ServedJob& job) {
  const bool listens =
      is_address(member.place) && (member.is_source || member.as<Broadcast>() != nullptr);
  return listens && std::ranges::any_of(job.leavers(), [&](const Member& old) {
           return old.is_new && old.place == member.place;
         });
}

}  // namespace

void Server::check_is_running() {
  if (is_ending_) throw RunError("the server is stopping");
}

record::Backfill::Options Server::fill_options() {
  return {options_.batch_size, options_.memory_limit, [this] { check_is_running(); }};
}

void Server::tell_of_dropped_fill(std::string_view reason) {
  if (!reason.empty())
    log_.say(fmt::format("nothing is filled from the recording, since {}", reason));
}

void Server::fill(PendingReload& pending, const std::function<void(record::Backfill&)>& read) {
  record::Recorder* recorder = coordinator_.recorder();
  if (recorder == nullptr || !pending.wants_history()) return;
  try {
    recorder->writer().sync();
    pending.plan_fill(record::Recording(recorder->folder()), fill_options());
    if (pending.fill() == nullptr) return;
    log_.say(fmt::format("filling {} from the recording",
                         count_of(pending.recorded().fill.outputs.size(), "output")));
    read(*pending.fill());
  } catch (const Error& error) {
    check_is_running();
    pending.drop_fill();
    tell_of_dropped_fill(error.what());
  }
}

/// The earlier script recovers first, with its own outputs and this one's sources.
void Server::prepare_reload_at_start() {
  is_earlier_job_writing_ = true;
  ServedJob::Options options = job_options();
  options.notify = [](const std::string& /*said_already*/) {};
  options.generations = generations_of(earlier_job_->plan().internals().recipe.allowed);
  options.sources_from = job_.get();
  options.sinks_from = earlier_job_.get();
  options.takes_all_sources = true;
  job_ = std::make_shared<ServedJob>(job_->job().program().source(), bindings_, options);
  job_->forget_idle_leavers();
  job_->update_members();

  CheckpointCoordinator::Work work = work_of(*earlier_job_, earlier_job_->plan());
  work.participants = job_->participants();
  work.run.inputs.clear();
  work.run.script = coordinator_.found()->script;
  // If the reload fails, the earlier script must find its own sources where they were.
  std::map<std::string, Snapshot> parts;
  for (const Member& old : earlier_job_->members()) {
    const auto part = coordinator_.found()->parts.find(old.key);
    if (old.is_source && part != coordinator_.found()->parts.end()) parts.insert(*part);
  }
  coordinator_.prepare(std::move(work), std::move(parts));
}

void Server::reload_at_start(RuntimeOptions& runtime) {
  const Plan old_plan = detail::plan_as_saved(earlier_job_->plan(), runtime.restore->internals());
  QueryRun run(old_plan.internals(), runtime);
  PendingReload pending(*earlier_job_, *job_, true, to_time(began_));
  pending.look_at(run);
  fill(pending, [this](record::Backfill& filled) { filled.chase(*coordinator_.recorder()); });
  switch_query(*earlier_job_, job_, pending, run, [&](PendingReload& ready) {
    run.reload(ready.plan().internals(), ready.reload(), ready.description());
  });
  runtime.restore = run.checkpoint();
  Stats stats;
  run.graph().update(stats);
  ReloadReport report{pending.report(), pending.plan().time_kind()};
  report.see_warm_ups(stats);
  log_.say("the script has changed: " + report.summary());
}

Reply Server::reload() {
  const auto count = [this](std::uint64_t& counter, const std::string& problem) {
    network_.call([&] {
      ++counter;
      reload_problem_ = problem;
    });
  };
  try {
    const std::optional<ReloadReport> report = reload_if_changed();
    if (!report) {
      network_.call([this] { reload_problem_.clear(); });
      return {200, "{\"outputs\": {}, \"unchanged\": true}\n"};
    }
    log_.say("reloaded: " + report->summary());
    for (const Warning& warning : job_->plan().warnings()) log_.say("warning: " + warning.message);
    count(reloads_, "");
    return {200, report->json()};
  } catch (const Error& error) {
    if (is_ending_ || runtime_.is_over()) return error_reply(503, "the server is stopping");
    log_.say(fmt::format("not reloaded, and going on as before: {}", error.what()));
    count(refused_reloads_, error.what());
    return error_reply(400, error.what());
  }
}

std::optional<ReloadReport> Server::reload_if_changed() {
  SourceText script =
      options_.read_script ? options_.read_script() : job_->job().program().source();
  script.imports.reset();
  if (job_->stored().has_text_of(sql::Program(script, bindings_.constants, bindings_.extensions)))
    return std::nullopt;
  ServedJob::Options options = job_options();
  options.generations = generations_of(runtime_.plan().internals().recipe.allowed);
  options.sources_from = options.sinks_from = job_.get();
  const std::shared_ptr<ServedJob> old = job_;
  const auto next = std::make_shared<ServedJob>(std::move(script), bindings_, options);
  if (options_.on_change != OnChange::keep &&
      !is_same_query(old->plan().internals(), next->plan().internals()))
    throw QueryError(
        "it is another query, which a running server takes up only with --on-change keep");
  if (options_.record) next->describe_inputs();

  PendingReload pending(*old, *next, context_.has_state, to_time(options_.clock->now()));
  detail::between_steps(runtime_, [&](const QueryRun& run) { pending.look_at(run); });
  const std::shared_ptr<void> copying(nullptr, [this](void* /*nothing*/) {
    if (record::Recorder* recorder = coordinator_.recorder()) recorder->end_copying();
  });
  fill(pending, [&](record::Backfill& filled) {
    pending.description();
    filled.chase(*coordinator_.recorder());
  });
  pending.check();
  pending.description();

  std::vector<PulledSource*> stopped;
  for (const Member& leaver : next->leavers()) {
    const auto pump = pumps_.find(leaver.as<PulledSource>());
    if (pump == pumps_.end()) continue;
    pump->second.thread.reset();
    stopped.push_back(pump->first);
  }
  try {
    // The network then has to wait only for what comes meanwhile.
    runtime_.drain();
    network_.call([&] { swap_jobs(next, pending); });
  } catch (const QueryError&) {
    for (PulledSource* source : stopped) start_pump(*source);
    throw;
  }
  ReloadReport report{pending.report(), pending.plan().time_kind()};
  report.see_warm_ups(runtime_.stats());

  std::unique_lock lock(mutex_);
  while (!is_reload_saved_ && !is_ending_) stopping_.wait_for(lock, std::chrono::milliseconds(20));
  const bool is_saved = is_reload_saved_;
  lock.unlock();
  if (!is_saved) throw RunError("the server is stopping");
  network_.call([this] { release_results(); });
  return report;
}

/// On the network's thread, so that no record is decoded for one script and taken in by the other.
void Server::swap_jobs(const std::shared_ptr<ServedJob>& next, PendingReload& pending) {
  const std::shared_ptr<ServedJob> old = job_;
  std::vector<Endpoint*> connected;
  try {
    for (const Member& member : next->members()) {
      if (!member.is_new || follows_leaver(member, *next)) continue;
      or_refuse([&] { member.endpoint->connect(context_); });
      connected.push_back(member.endpoint.get());
    }
    for (const auto& [change, is_filled] : pending.report()) {
      if (change.fate != OutputChange::Fate::kept) held_outputs_.insert(change.name);
    }
    detail::between_steps(runtime_, [&](const QueryRun& run) {
      switch_query(*old, next, pending, run, [&](PendingReload& ready) {
        detail::switch_plan(runtime_, ready.plan(), ready.reload(), ready.description());
      });
    });
  } catch (const QueryError&) {
    for (Endpoint* endpoint : connected) endpoint->retire();
    // Its endpoints outlive the tasks that they have left in the queue.
    network_.post([this, next] { network_.post([next] {}); });
    release_results();
    throw;
  }
  attempt([&] { start_new_members(); });
}

void Server::start_new_members() {
  for (const Member& leaver : job_->leavers()) {
    if (!leaver.is_new) continue;
    leaver.endpoint->retire();
    if (auto* source = leaver.as<PulledSource>(); pumps_.erase(source) > 0)
      source->producer().close();
  }
  for (const Member& member : job_->members()) {
    if (member.is_new && follows_leaver(member, *job_)) member.endpoint->connect(context_);
    auto* source = member.as<PulledSource>();
    if (source != nullptr && member.is_new && open(*source)) start_pump(*source);
  }
  set_routes();
  stalls_.set_plan(job_->plan());
  suspended_.clear();
  for (const Listening& one : listening()) {
    const auto is_new_owner = [&](const Member& member) {
      return member.is_new && member.name == one.name && is_address(member.place);
    };
    if (std::ranges::any_of(job_->members(), is_new_owner))
      log_.say(fmt::format("{} listens at {}", one.owner(), one.address.text()));
  }
}

/// Each goes on from where the member with its key had got, unless its input begins anew.
void Server::restore_new_members(const ServedJob& old, const ServedJob& next,
                                 const PendingReload& pending) {
  StateStore* store = coordinator_.store();
  for (const Member& member : next.members()) {
    const Member* before = member.is_source && member.is_new ? old.find(member.key, true) : nullptr;
    if (before != nullptr) member.as<Source>()->follow(*before->as<Source>());
    Checkpointed* state = store != nullptr && member.is_new ? member.endpoint->state() : nullptr;
    if (state == nullptr) continue;
    std::optional<Snapshot> saved;
    if (before != nullptr && before->endpoint->state() != nullptr &&
        !pending.recorded().replaced_inputs.contains(member.name))
      saved = before->endpoint->state()->snapshot();
    state->restore({*store, std::bind_front(&Log::say, &log_), saved ? &*saved : nullptr});
    state->recovered({});
  }
}

/// Between two steps of the run. If it throws QueryError, the old job goes on as it was.
void Server::switch_query(ServedJob& old, const std::shared_ptr<ServedJob>& next,
                          PendingReload& pending, const QueryRun& run,
                          const SwitchPlan& switch_plan) {
  const bool is_start = is_earlier_job_writing_;
  const Time now = is_start ? to_time(began_) : to_time(options_.clock->now());
  coordinator_.store_ticks();
  try {
    if (record::Backfill* filled = pending.fill()) filled->finish(*coordinator_.recorder());
  } catch (const Error& error) {
    pending.drop_fill();
    tell_of_dropped_fill(error.what());
  }
  if (record::Recorder* recorder = coordinator_.recorder()) recorder->end_copying();
  tell_of_dropped_fill(pending.settle(run, now));
  pending.check();
  flush_outputs();
  or_refuse([&] {
    if (!is_start) restore_new_members(old, *next, pending);
    next->files().open_after(old.files(), options_.rejects);
  });
  if (const std::string note = old.file_marks().note_on_new_files(next->files()); !note.empty()) {
    coordinator_.log_note(kNotesOfFiles, note);
    coordinator_.sync();
  }

  for (Sink* sink : job_->sinks()) sink->await_checkpoint();
  switch_plan(pending);
  flush_outputs();
  old.file_marks().switch_to(next->files());
  next->update_members();
  context_.began = now;
  for (const Member& member : next->members()) {
    Checkpointed* state = member.endpoint->state();
    if (is_start && state != nullptr && member.is_source &&
        pending.recorded().replaced_inputs.contains(member.name)) {
      state->reset(now, {});
      state->recovered({});
    }
    if (!is_start && member.is_new && !follows_leaver(member, *next)) member.endpoint->start();
  }
  {
    const std::scoped_lock lock(mutex_);
    job_ = next;
    is_reload_saved_ = false;
  }
  const bool has_same_inputs = !is_start && pending.has_same_inputs();
  CheckpointCoordinator::Work work = work_of(*next, pending.plan());
  work.run.reload = pending.recorded();
  is_earlier_job_writing_ = false;
  flush_outputs();
  coordinator_.switch_to(std::move(work), run, has_same_inputs, [this] {
    const std::scoped_lock lock(mutex_);
    is_reload_saved_ = true;
    stopping_.notify_all();
  });
}

void Server::after_results_kept(const std::string& output, std::function<void()> task) {
  coordinator_.then_on_network([this, output, task = std::move(task)] {
    held_outputs_.contains(output) ? held_tasks_.push_back(task) : task();
  });
}

void Server::release_results() {
  held_outputs_.clear();
  for (const std::function<void()>& task : std::exchange(held_tasks_, {})) task();
}

}  // namespace whilst::serve
