#pragma once

#include "adapters/record/recorder.hpp"
#include "adapters/state/recovery.hpp"
#include "adapters/state/tick_filter.hpp"
#include "engine/runtime/query_run.hpp"
#include "engine/threads/executor.hpp"

namespace whilst::serve {

/// Of `--state`.
struct StateStatus {
  std::uint64_t checkpoints = 0;
  /// Of the latest.
  std::size_t checkpoint_bytes = 0;
  Timestamp checkpoint_time{};
};

/// Keeps on disk what a server is asked to: its state, a recording, both or neither. Unless a call
/// says otherwise, it is for the query's thread, or for a time when that is not running.
class CheckpointCoordinator : public detail::Journal {
 public:
  struct Options {
    std::optional<std::string> state;
    std::optional<record::RecordOptions> record;
    store::Disk& disk;
    const Clock& clock;
    Duration checkpoint_period;
    std::optional<std::size_t> memory_limit;
    /// Whether the log needs the events' text.
    bool keeps_text;
    Recovery::Options recovery;
    std::function<void()> flush_outputs;
    /// For the rejects that the log gives again.
    std::function<void(const Reject&)> on_old_reject;
    /// Called on the coordinator's own threads.
    std::function<void(std::exception_ptr)> on_error;
  };

  /// What the server runs.
  struct Work {
    Plan plan;
    /// It counts only if there is a state folder.
    std::vector<Participant> participants;
    /// All but the revision. Its inputs count only if there is a recording.
    record::RunDescription run;
  };

  /// Takes the folders and checks them, but changes nothing in them.
  CheckpointCoordinator(Options options, Executor& network, Log& log);
  CheckpointCoordinator(const CheckpointCoordinator&) = delete;
  CheckpointCoordinator& operator=(const CheckpointCoordinator&) = delete;
  ~CheckpointCoordinator() override;

  // For any thread.
  bool has_state() const override { return state_.has_value(); }
  std::optional<StateStatus> status() const;

  /// Null if there is none.
  record::Recorder* recorder() { return recorder_ ? &*recorder_ : nullptr; }
  StateStore* store() { return state_ ? &*state_ : nullptr; }

  /// Before `prepare`: what the state folder has, if anything.
  const SavedServer* found() { return state_ && state_->found() ? &*state_->found() : nullptr; }
  /// It changes nothing, and throws as Recovery does. Until the next `switch_to`, the checkpoints
  /// keep those parts too.
  void prepare(Work work, std::map<std::string, Snapshot> other_parts = {});
  /// Opens the outputs and recovers. Sets `restore` and `journal`, for the run that follows.
  void start(RuntimeOptions& runtime, Time now);

  void note(const Entry& entry) override;
  void settle(const Graph& graph) override;
  bool is_restart() const override { return is_restart_; }
  /// For Checkpointed::see_note. `owner` is a participant's `notes`.
  void log_note(const std::string& owner, std::string_view note);
  /// The same, once the entry that the query is working on has been logged.
  void log_results(const std::string& owner, std::string_view note);
  /// Stores the readings of the clock that were left out.
  void store_ticks();
  /// Waits until all that has been stored is on disk.
  void sync();
  /// Posts the task once every entry so far is on disk.
  void then_on_network(std::function<void()> task);

  /// If it says so, it expects a call of `save`.
  bool wants_checkpoint();
  /// Takes the connectors' snapshots at once, and writes it all on another thread.
  void save(const Checkpoint& query, const Stats& stats, std::function<void()> on_saved = {});

  /// The query has just been reloaded. That lasts once a checkpoint is on disk, and then it calls
  /// `on_saved` on some thread. Until then a recovery gives the log to the old query, so if that
  /// cannot read the new inputs, this waits.
  void switch_to(Work work, const QueryRun& run, bool has_same_inputs,
                 std::function<void()> on_saved);

  /// The steps of a shutdown: once the query has stopped, and once the sinks have had their time.
  /// With no checkpoint, the log stands.
  void stop();
  void save_at_stop(const Checkpoint& query, const Stats& stats);

 private:
  store::LogWriter* writer();
  void take_up(Work work);
  void begin_entry(const Entry& entry);
  void end_entry();
  void save_now(SavedServer saved);
  void start_state(RuntimeOptions& runtime);
  void start_recording();
  SavedServer describe(const Checkpoint& query, const Stats& stats);
  void write(const SavedServer& saved);

  Options options_;
  Executor& network_;
  Log& log_;
  std::vector<std::string> outputs_;
  std::vector<Participant> participants_;
  std::map<std::string, Snapshot> other_parts_;
  record::RunDescription run_;
  /// By the inputs' numbers. Null for those that have no position.
  std::vector<Checkpointed*> positions_;
  Executor saver_;
  std::optional<record::Recorder> recorder_;
  std::optional<StateFolder> state_;
  std::optional<Recovery> recovery_;
  bool is_restart_ = false;

  store::Mark next_;
  /// The entry that the query is working on. It is logged only if the query survives it.
  Packer unsettled_;
  /// Or else that entry is this, and is stored only if it has some effect.
  std::optional<Entry> tick_;
  TickFilter ticks_;
  std::uint64_t activity_ = 0;
  bool is_settled_ = false;
  std::vector<std::function<void()>> once_settled_;
  std::vector<std::pair<std::string, std::string>> unsettled_results_;
  std::size_t logged_bytes_ = 0;

  mutable std::mutex mutex_;
  StateStatus status_;
  bool is_saving_ = false;
  Duration due_{};
  Duration rested_{};
};

}  // namespace whilst::serve
