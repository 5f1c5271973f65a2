#include "adapters/state/checkpoint_coordinator.hpp"

#include "engine/runtime/saved_run.hpp"

namespace whilst::serve {
namespace {

/// Replaying so much of a log takes well under a second.
constexpr std::size_t kLeastLogBytes = std::size_t{8} << 20U;
/// A large state is saved less often, so that this takes no more than one part of the time in so
/// many, unless the log grows.
constexpr int kTimeForEachSave = 50;

bool holds(const std::filesystem::path& folder, const store::LogFormat& format) {
  return std::filesystem::is_directory(folder) && !store::numbers_in(folder, format.stem).empty();
}

}  // namespace

CheckpointCoordinator::CheckpointCoordinator(const ServerOptions& options, ServedScript& script,
                                             net::EventLoop& network, Log& log, Hooks hooks)
    : options_(options), script_(script), network_(network), log_(log), hooks_(std::move(hooks)) {
  if (options.state && options.record &&
      resolved(*options.state) == resolved(options.record->folder))
    throw QueryError("--state and --record need a folder each");
  if (options.state && holds(*options.state, record::kRecordingFormat))
    throw QueryError(printable(*options.state) + ": it holds a recording, and no state");
  if (options.record && holds(options.record->folder, kLogFormat))
    throw QueryError(printable(options.record->folder) +
                     ": it holds a server's state, and no recording");
  if (options.state)
    recovery_.emplace(state_.emplace(*options.disk, *options.state), script, options, log);
  if (options.record) recorder_.emplace(*options.disk, *options.record, true);
}

CheckpointCoordinator::~CheckpointCoordinator() {
  saver_.stop();
  if (state_) state_->close_log();
}

store::LogWriter* CheckpointCoordinator::writer() {
  if (state_) return &state_->log();
  return recorder_ ? &recorder_->writer() : nullptr;
}

void CheckpointCoordinator::start(RuntimeOptions& runtime, Time now) {
  next_.time = now;
  if (state_) {
    start_state(runtime);
  } else {
    script_.files().open(options_.rejects);
    start_recording();
  }
  if (writer() != nullptr) runtime.internal.journal = this;
  settle();
}

void CheckpointCoordinator::start_state(RuntimeOptions& runtime) {
  RuntimeOptions replaying = runtime;
  replaying.on_reject = [this](const Reject& reject) { script_.files().add_reject(reject); };
  Recovery::Result found = recovery_->run(std::move(replaying), next_.time);
  recovery_.reset();
  is_restart_ = found.is_restart;
  next_.entry = found.next_entry;
  files_ = std::move(found.files);
  unread_inputs_ = std::move(found.unread_inputs);
  taken_files_.resize(script_.plan().inputs().size());
  for (auto& [input, taken] : files_)
    taken_files_[script_.plan().internals().input_index(input)] = &taken;
  taken_rows_.resize(script_.plan().inputs().size());
  for (const ReloadedFile& file : script_.reloaded_files()) {
    taken_rows_[script_.plan().internals().input_index(file.name())] =
        &(reloads_[file.name()] = std::move(found.reloads[file.name()]));
  }

  start_recording();
  SavedServer saved = describe(found.query, found.stats);
  // A recording must not lack what the state has, so it goes to disk first.
  saved.segment =
      state_->start_log({.format = kLogFormat,
                         .level = -1,
                         .period = std::chrono::milliseconds(250),
                         .most_pending = MemoryPlan(options_.memory_limit).unwritten_log(),
                         .before_writing =
                             [this] {
                               if (recorder_) recorder_->writer().sync();
                             },
                         .on_error = hooks_.on_error},
                        next_);
  write(std::move(saved));
  saver_.start(hooks_.on_error);
  runtime.restore = found.query;
}

void CheckpointCoordinator::start_recording() {
  if (!recorder_) return;
  record::RunDescription run = script_.describe();
  run.threads = options_.threads;
  run.batch_size = options_.batch_size;
  run.has_state = has_state();
  recorder_->start({std::move(run), next_, is_restart_,
                    MemoryPlan(options_.memory_limit).unwritten_log(),
                    std::bind_front(&Log::say, &log_), hooks_.on_error});
}

TakenFiles CheckpointCoordinator::files_of(const std::string& input) const {
  return files_.contains(input) ? files_.at(input) : TakenFiles();
}

void CheckpointCoordinator::note(const Entry& entry) {
  is_settled_ = false;
  next_.time = entry.time;
  if (recorder_) recorder_->note(entry);
  if (!state_) return;
  if (entry.has_input() && taken_rows_[entry.input] != nullptr)
    taken_rows_[entry.input]->see(entry);
  if (entry.has_input() && taken_files_[entry.input] != nullptr)
    taken_files_[entry.input]->see(entry);
  // The events' text is there for /status, and a recovery needs it only for the file of rejects.
  Entry logged = entry;
  if (auto* events = std::get_if<EventBatch>(&logged.body); events != nullptr && !options_.rejects)
    events->texts = {};
  StateFolder::pack_entry(logged, unsettled_);
}

void CheckpointCoordinator::settle() {
  is_settled_ = true;
  if (std::string& bytes = unsettled_.bytes(); !bytes.empty()) {
    state_->log().append(bytes, next_);
    ++next_.entry;
    logged_bytes_ += bytes.size();
    bytes.clear();
  }
  for (std::function<void()>& task : std::exchange(once_settled_, {}))
    then_on_network(std::move(task));
}

void CheckpointCoordinator::note_posts(const std::string& output, std::string_view lines) {
  if (!state_ || !state_->has_log()) return;
  state_->log().append(StateFolder::pack_posts(output, lines), next_);
  logged_bytes_ += lines.size();
}

void CheckpointCoordinator::then_on_network(std::function<void()> task) {
  if (!is_settled_) {
    once_settled_.push_back(std::move(task));
  } else if (store::LogWriter* log = writer()) {
    log->after_sync([&network = network_, task = std::move(task)] { network.post(task); });
  } else {
    network_.post(std::move(task));
  }
}

bool CheckpointCoordinator::wants_checkpoint() {
  if (!state_) return false;
  const std::scoped_lock lock(mutex_);
  const bool is_due = options_.clock->uptime() >= due_ ||
                      logged_bytes_ > std::max(kLeastLogBytes, status_.checkpoint_bytes / 6);
  return is_due && !std::exchange(is_saving_, true);
}

SavedServer CheckpointCoordinator::describe(const Checkpoint& query, const Stats& stats) {
  hooks_.flush_outputs();
  script_.files().reopen();
  for (const ReloadedFile& file : script_.reloaded_files()) {
    if (file.schedule()) reloads_[file.name()].listed = file.schedule()->listed();
  }
  SavedServer saved{.entry = next_.entry,
                    .files = FileMark::of(script_.files()),
                    .reloads = reloads_,
                    .query = query,
                    .inputs = files_};
  for (const ServedOutput& output : script_.outputs()) saved.ctis[output.name] = kAlways;
  for (const OutputStats& output : stats.outputs) saved.ctis[output.name] = output.cti;
  describe_webhooks(saved);
  logged_bytes_ = 0;
  return saved;
}

void CheckpointCoordinator::describe_webhooks(SavedServer& saved) const {
  saved.next_posts = state_->next_posts();
  for (const ServedOutput& output : script_.outputs()) {
    if (output.outbox) saved.webhooks[output.name] = output.outbox->contents();
  }
}

void CheckpointCoordinator::save(const Checkpoint& query, const Stats& stats) {
  const auto saved = std::make_shared<SavedServer>(describe(query, stats));
  state_->log().begin_segment(next_, [this, saved](std::uint64_t segment) {
    saved->segment = segment;
    saver_.post([this, saved] { write(std::move(*saved)); });
  });
}

void CheckpointCoordinator::write(SavedServer saved) {
  const Duration began = options_.clock->uptime();
  const std::size_t bytes = state_->save(std::move(saved));
  const Duration now = options_.clock->uptime();
  const std::scoped_lock lock(mutex_);
  // A period of zero asks for one after another, whatever that costs.
  const Duration period = options_.checkpoint_period;
  due_ = period == Duration() ? now : now + std::max(period, kTimeForEachSave * (now - began));
  status_ = {status_.checkpoints + 1, bytes, options_.clock->now()};
  is_saving_ = false;
}

std::optional<StateStatus> CheckpointCoordinator::status() const {
  const std::scoped_lock lock(mutex_);
  return state_ ? std::optional(status_) : std::nullopt;
}

void CheckpointCoordinator::stop(const std::optional<Checkpoint>& query, const Stats& stats) {
  saver_.stop();
  if (query) at_stop_ = describe(*query, stats);
  if (store::LogWriter* log = writer()) log->sync();
}

void CheckpointCoordinator::save_at_stop() {
  if (!at_stop_) return;
  at_stop_->has_stopped = true;
  describe_webhooks(*at_stop_);
  state_->log().begin_segment(next_,
                              [this](std::uint64_t segment) { at_stop_->segment = segment; });
  state_->log().sync();
  write(std::move(*at_stop_));
}

}  // namespace whilst::serve
