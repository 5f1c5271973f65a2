#pragma once

#include "adapters/record/recorder.hpp"
#include "adapters/state/recovery.hpp"

namespace whilst::serve {

/// Keeps on disk what a server is asked to: its state, a recording, both or neither. Unless a call
/// says otherwise, it is for the query's thread, or for a time when that is not running.
class CheckpointCoordinator : public detail::Journal {
 public:
  struct Hooks {
    std::function<void()> flush_outputs;
    /// Called on the coordinator's own threads.
    std::function<void(std::exception_ptr)> on_error;
  };

  /// Takes the folders and checks them, but changes nothing in them.
  CheckpointCoordinator(const ServerOptions& options, ServedScript& script, net::EventLoop& network,
                        Log& log, Hooks hooks);
  CheckpointCoordinator(const CheckpointCoordinator&) = delete;
  CheckpointCoordinator& operator=(const CheckpointCoordinator&) = delete;
  ~CheckpointCoordinator() override;

  // For any thread.
  bool has_state() const override { return state_.has_value(); }
  bool is_recording() const { return recorder_.has_value(); }
  std::optional<StateStatus> status() const;
  /// Those whose files have changed since an earlier run read them to their end.
  const std::vector<std::string>& unread_inputs() const { return unread_inputs_; }

  /// Opens the script's files and recovers. Sets `restore` and `journal`, for the run that follows.
  void start(RuntimeOptions& runtime, Time now);
  /// What the earlier runs had taken in.
  TakenFiles files_of(const std::string& input) const;
  TakenRows rows_of(const std::string& input) { return reloads_[input]; }

  void note(const Entry& entry) override;
  void settle() override;
  bool is_restart() const override { return is_restart_; }
  /// Results for a webhook, from which `--on-change reset` learns what is open.
  void note_posts(const std::string& output, std::string_view lines);
  /// Posts the task once every entry so far is on disk.
  void then_on_network(std::function<void()> task);

  /// If it says so, it expects a call of `save`.
  bool wants_checkpoint();
  /// Takes note of the outputs at once, and writes it all on another thread.
  void save(const Checkpoint& query, const Stats& stats);

  /// The steps of a shutdown, once the query has stopped. With no checkpoint, the log stands.
  void stop(const std::optional<Checkpoint>& query, const Stats& stats);
  /// Once the webhooks have had their time.
  void save_at_stop();

 private:
  store::LogWriter* writer();
  void start_state(RuntimeOptions& runtime);
  void start_recording();
  SavedServer describe(const Checkpoint& query, const Stats& stats);
  void describe_webhooks(SavedServer& saved) const;
  void write(SavedServer saved);

  const ServerOptions& options_;
  ServedScript& script_;
  net::EventLoop& network_;
  Log& log_;
  Hooks hooks_;
  net::EventLoop saver_;
  std::optional<record::Recorder> recorder_;
  std::optional<StateFolder> state_;
  std::optional<Recovery> recovery_;

  bool is_restart_ = false;
  std::map<std::string, TakenFiles> files_;
  std::vector<std::string> unread_inputs_;
  std::map<std::string, TakenRows> reloads_;
  /// By the inputs' numbers. Null for those of other kinds.
  std::vector<TakenRows*> taken_rows_;
  std::vector<TakenFiles*> taken_files_;

  store::Mark next_;
  /// The entry that the query is working on. It is logged only if the query survives it.
  Packer unsettled_;
  bool is_settled_ = false;
  std::vector<std::function<void()>> once_settled_;

  std::size_t logged_bytes_ = 0;
  std::optional<SavedServer> at_stop_;

  mutable std::mutex mutex_;
  StateStatus status_;
  bool is_saving_ = false;
  Duration due_{};
};

}  // namespace whilst::serve
