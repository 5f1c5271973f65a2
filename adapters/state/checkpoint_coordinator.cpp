#include "adapters/state/checkpoint_coordinator.hpp"

#include "adapters/io/output_file.hpp"
#include "adapters/options/memory_plan.hpp"
#include "engine/plan/output_node.hpp"
#include "engine/plan/planner.hpp"
#include "engine/plan/reloadable.hpp"
#include "engine/runtime/saved_run.hpp"
#include "engine/text/times.hpp"

namespace whilst::serve {
namespace {

/// Replaying so much of a log takes well under a second.
constexpr std::size_t kLeastLogBytes = std::size_t{8} << 20U;
/// A large state is saved less often, so that this takes no more than one part of the time in so
/// many, unless the log grows.
constexpr int kTimeForEachSave = 50;
/// The same for those that a long log brings forward.
constexpr int kTimeForEachEarlySave = 5;

bool holds(const std::filesystem::path& folder, const store::LogFormat& format) {
  return std::filesystem::is_directory(folder) && !store::numbers_in(folder, format.stem).empty();
}

}  // namespace

CheckpointCoordinator::CheckpointCoordinator(Options options, Executor& network, Log& log)
    : options_(std::move(options)), network_(network), log_(log) {
  if (options_.state && options_.record &&
      resolved(*options_.state) == resolved(options_.record->folder))
    throw QueryError("--state and --record need a folder each");
  if (options_.state && holds(*options_.state, record::kRecordingFormat))
    throw QueryError(printable(*options_.state) + ": it holds a recording, and no state");
  if (options_.record && holds(options_.record->folder, kLogFormat))
    throw QueryError(printable(options_.record->folder) +
                     ": it holds a server's state, and no recording");
  if (options_.state) state_.emplace(options_.disk, *options_.state);
  if (options_.record) recorder_.emplace(options_.disk, *options_.record, true);
}

void CheckpointCoordinator::take_up(Work work) {
  outputs_.clear();
  for (const NodePtr& root : work.plan.internals().roots)
    outputs_.push_back(root->as<OutputNode>()->name());
  participants_ = std::move(work.participants);
  positions_.clear();
  for (const InputUse& input : work.plan.inputs()) {
    const auto own = std::ranges::find(participants_, input.name, &Participant::input);
    positions_.push_back(own == participants_.end() ? nullptr : own->state);
  }
  work.run.revision = run_.revision;
  run_ = std::move(work.run);
  ticks_.reset();
}

void CheckpointCoordinator::prepare(Work work, std::map<std::string, Snapshot> other_parts) {
  const Plan plan = work.plan;
  take_up(std::move(work));
  other_parts_ = std::move(other_parts);
  if (state_) recovery_.emplace(*state_, plan, participants_, options_.recovery, log_);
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
    options_.recovery.open_outputs();
    start_recording();
  }
  if (writer() != nullptr) runtime.internal.journal = this;
  is_settled_ = true;
}

void CheckpointCoordinator::start_state(RuntimeOptions& runtime) {
  RuntimeOptions replaying = runtime;
  replaying.on_reject = options_.on_old_reject;
  const Recovery::Result found = recovery_->run(std::move(replaying));
  recovery_.reset();
  is_restart_ = found.is_restart;
  next_.entry = found.next_entry;
  run_.revision = found.revision;
  run_.generations = generations_of(found.query.internals().rewrites);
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
                         .on_error = options_.on_error},
                        next_);
  write(saved);
  saver_.start(options_.on_error);
  runtime.restore = found.query;
}

void CheckpointCoordinator::start_recording() {
  if (!recorder_) return;
  recorder_->start({run_, next_, is_restart_, MemoryPlan(options_.memory_limit).unwritten_log(),
                    std::bind_front(&Log::say, &log_), options_.on_error});
}

void CheckpointCoordinator::note(const Entry& entry) {
  is_settled_ = false;
  if (state_ && entry.has_input() && positions_[entry.input] != nullptr)
    positions_[entry.input]->see(entry);
  if (TickFilter::is_tick(entry)) {
    tick_ = entry;
    return;
  }
  store_ticks();
  begin_entry(entry);
}

void CheckpointCoordinator::begin_entry(const Entry& entry) {
  next_.time = entry.time;
  if (recorder_) recorder_->note(entry);
  if (!state_) return;
  // The events' text is there for /status, and a recovery needs it only for the file of rejects.
  Entry logged = entry;
  if (auto* events = std::get_if<EventBatch>(&logged.body);
      events != nullptr && !options_.keeps_text)
    events->texts = {};
  StateFolder::pack_entry(logged, unsettled_);
}

void CheckpointCoordinator::end_entry() {
  std::string& bytes = unsettled_.bytes();
  if (bytes.empty()) return;
  state_->log().append(bytes, next_);
  ++next_.entry;
  logged_bytes_ += bytes.size();
  bytes.clear();
}

void CheckpointCoordinator::store_ticks() {
  for (const Entry& tick : ticks_.take()) {
    begin_entry(tick);
    end_entry();
  }
}

void CheckpointCoordinator::settle(const Graph& graph) {
  // A recording that nothing else adds to still shows how long the server has been up.
  constexpr Time kLongestSilence = 15 * kSecond;
  is_settled_ = true;
  const std::uint64_t before = std::exchange(activity_, graph.activity());
  const bool had_effect = activity_ != before;
  if (const std::optional<Entry> tick = std::exchange(tick_, std::nullopt)) {
    const bool is_stored = had_effect || !ticks_.put_off(*tick);
    if (is_stored || tick->time - kLongestSilence >= ticks_.waiting_since()) store_ticks();
    if (is_stored) begin_entry(*tick);
  }
  end_entry();
  for (const auto& [owner, note] : std::exchange(unsettled_results_, {})) log_results(owner, note);
  for (std::function<void()>& task : std::exchange(once_settled_, {}))
    then_on_network(std::move(task));
}

void CheckpointCoordinator::log_note(const std::string& owner, std::string_view note) {
  if (!state_ || !state_->has_log()) return;
  state_->log().append(StateFolder::pack_note(owner, note), next_);
  logged_bytes_ += note.size();
}

void CheckpointCoordinator::log_results(const std::string& owner, std::string_view note) {
  if (is_settled_) {
    store_ticks();
    log_note(owner, note);
  } else {
    unsettled_results_.emplace_back(owner, note);
  }
}

void CheckpointCoordinator::then_on_network(std::function<void()> task) {
  if (!is_settled_) {
    once_settled_.push_back(std::move(task));
  } else if (store::LogWriter* log = writer()) {
    store_ticks();
    log->after_sync([&network = network_, task = std::move(task)] { network.post(task); });
  } else {
    network_.post(std::move(task));
  }
}

bool CheckpointCoordinator::wants_checkpoint() {
  if (!state_) return false;
  const std::scoped_lock lock(mutex_);
  const Duration now = options_.clock.uptime();
  const bool is_log_long = logged_bytes_ > std::max(kLeastLogBytes, status_.checkpoint_bytes / 6);
  const bool is_due = now >= due_ || (is_log_long && now >= rested_);
  return is_due && !std::exchange(is_saving_, true);
}

SavedServer CheckpointCoordinator::describe(const Checkpoint& query, const Stats& stats) {
  options_.flush_outputs();
  store_ticks();
  SavedServer saved{.entry = next_.entry,
                    .parts = other_parts_,
                    .next_blob = state_->next_blob(),
                    .script = run_.script,
                    .revision = run_.revision,
                    .query = query};
  for (const Participant& each : participants_) saved.parts[each.key] = each.state->snapshot();
  for (const std::string& output : outputs_) saved.ctis[output] = kAlways;
  for (const OutputStats& output : stats.outputs) saved.ctis[output.name] = output.cti;
  logged_bytes_ = 0;
  return saved;
}

void CheckpointCoordinator::save(const Checkpoint& query, const Stats& stats,
                                 std::function<void()> on_saved) {
  const auto saved = std::make_shared<SavedServer>(describe(query, stats));
  state_->log().begin_segment(next_,
                              [this, saved, on_saved = std::move(on_saved)](std::uint64_t segment) {
                                saved->segment = segment;
                                saver_.post([this, saved, on_saved] {
                                  write(*saved);
                                  if (on_saved) on_saved();
                                });
                              });
}

void CheckpointCoordinator::switch_to(Work work, const QueryRun& run, bool has_same_inputs,
                                      std::function<void()> on_saved) {
  take_up(std::move(work));
  other_parts_.clear();
  ++run_.revision;
  activity_ = run.graph().activity();
  if (recorder_) recorder_->switch_to(run_, next_.time);
  Stats stats;
  run.graph().update(stats);
  if (state_ && has_same_inputs) {
    save(run.checkpoint(), stats, std::move(on_saved));
    return;
  }
  if (state_) {
    // An earlier checkpoint may be on its way.
    sync();
    saver_.call([] {});
    save_now(describe(run.checkpoint(), stats));
  }
  on_saved();
}

void CheckpointCoordinator::write(const SavedServer& saved) {
  const Duration began = options_.clock.uptime();
  const std::size_t bytes = state_->save(saved);
  const Duration now = options_.clock.uptime();
  const std::scoped_lock lock(mutex_);
  // A period of zero asks for one after another, whatever that costs.
  const Duration period = options_.checkpoint_period;
  due_ = period == Duration() ? now : now + std::max(period, kTimeForEachSave * (now - began));
  rested_ = now + kTimeForEachEarlySave * (now - began);
  status_ = {status_.checkpoints + 1, bytes, options_.clock.now()};
  is_saving_ = false;
}

std::optional<StateStatus> CheckpointCoordinator::status() const {
  const std::scoped_lock lock(mutex_);
  return state_ ? std::optional(status_) : std::nullopt;
}

void CheckpointCoordinator::sync() {
  if (store::LogWriter* log = writer()) log->sync();
}

void CheckpointCoordinator::stop() {
  saver_.stop();
  if (is_settled_) store_ticks();
  sync();
}

void CheckpointCoordinator::save_now(SavedServer saved) {
  state_->log().begin_segment(next_, [&](std::uint64_t segment) { saved.segment = segment; });
  state_->log().sync();
  write(saved);
}

void CheckpointCoordinator::save_at_stop(const Checkpoint& query, const Stats& stats) {
  SavedServer saved = describe(query, stats);
  saved.has_stopped = true;
  save_now(std::move(saved));
}

}  // namespace whilst::serve
