#pragma once

#include <condition_variable>
#include <deque>

#include "adapters/server/health.hpp"
#include "adapters/server/reload_report.hpp"
#include "adapters/server/routes.hpp"
#include "adapters/server/served_job.hpp"
#include "adapters/server/server_options.hpp"
#include "adapters/server/stall_watch.hpp"
#include "adapters/state/checkpoint_coordinator.hpp"

namespace whilst::serve {

/// Runs a script on live inputs. One thread reads, decodes and writes the network, a second runs
/// the query and writes its files, and others help to decode, read files and post to webhooks. No
/// client can make one of them wait.
class Server {
 public:
  /// It is serving when this returns. Mistakes in the script or the options throw QueryError, and
  /// trouble with files or addresses RunError.
  Server(SourceText script, const Bindings& bindings, ServerOptions options);
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;
  ~Server();

  const std::vector<Listening>& listening() const { return listeners_.all(); }
  Log& log() { return log_; }

  /// Opens its output files and its certificate again, and takes up the script if that has changed.
  /// Any thread may call it, and it does not wait.
  void reopen();
  /// Makes `wait` go on. Any thread may call it.
  void stop();
  /// Once: waits for `stop` or an error, and then shuts down, which delivers what the CTIs allow.
  /// Throws the error, if there was one.
  Stats wait();

  /// Reads the clock and does all that is due, without waiting for the server's own timers.
  void catch_up();

 private:
  /// Changes the query's plan, between two of its steps.
  using SwitchPlan = std::function<void(PendingReload&)>;

  /// A thread for requests that take long.
  struct Worker {
    Executor thread;
    /// For the network's thread.
    std::size_t waiting = 0;
  };

  /// A thread that asks a source for more, until that ends.
  struct Pump {
    /// For when it has been stopped.
    bool has_ended = false;
    std::optional<Executor> thread;
  };

  /// The job whose files are open.
  ServedJob& writing_job() { return is_earlier_job_writing_ ? *earlier_job_ : *job_; }
  ServedJob::Options job_options();
  CheckpointCoordinator::Work work_of(ServedJob& job, const Plan& plan);
  CheckpointCoordinator::Options coordinator_options();
  void set_aside(const std::string& key, const Snapshot& part, StateStore& store);
  void connect();
  std::unique_ptr<ServedJob> find_earlier_job();
  RuntimeOptions recover();
  void start();
  bool open(PulledSource& source);
  void start_pump(PulledSource& source);
  void set_routes();
  void on_tick(Timestamp now);
  void tick();
  Duration time_without_answer();
  void flush_outputs();
  void note_reject(const Reject& reject);
  Status status();
  void attempt(const std::function<void()>& step);

  // stopping.cpp
  void fail(std::exception_ptr error);
  void wait_while(const std::function<bool()>& is_busy, Duration longest);
  std::optional<Checkpoint> finish_query();
  void stop_query();

  // reloading.cpp
  void check_is_running();
  record::Backfill::Options fill_options();
  void prepare_reload_at_start();
  void reload_at_start(RuntimeOptions& runtime);
  Reply reload();
  std::optional<ReloadReport> reload_if_changed();
  void fill(PendingReload& pending, const std::function<void(record::Backfill&)>& read);
  void tell_of_dropped_fill(std::string_view reason);
  void swap_jobs(const std::shared_ptr<ServedJob>& next, PendingReload& pending);
  void switch_query(ServedJob& old, const std::shared_ptr<ServedJob>& next, PendingReload& pending,
                    const QueryRun& run, const SwitchPlan& switch_plan);
  void start_new_members();
  void restore_new_members(const ServedJob& old, const ServedJob& next,
                           const PendingReload& pending);
  void after_results_kept(const std::string& output, std::function<void()> task);
  void release_results();

  // questions.cpp
  Routes::Task task_on(Worker& worker, std::function<Reply()> work);
  std::shared_ptr<ServedJob> current_job();
  Reply view(const std::string& name, const Parameters& parameters);
  Reply why(const Parameters& question);

  std::mutex mutex_;  // For these four, and for changing `job_`.
  std::condition_variable stopping_;
  bool is_stopping_ = false;
  std::exception_ptr error_;
  bool is_reload_saved_ = true;
  std::atomic<bool> is_ending_ = false;

  ServerOptions options_;
  Bindings bindings_;
  Log log_;
  LatestRejects rejects_;
  BufferBudget buffers_;
  // The loops outlive all that has work on them.
  Executor network_;
  Executor query_loop_;
  Executor disk_;
  WritersFirst writers_first_{network_};
  Decoders decoders_{network_, options_.decoding_threads - 1};
  Timestamp began_;
  Duration began_uptime_;
  /// It changes while both the network's thread and the query's wait.
  std::shared_ptr<ServedJob> job_;
  /// During a start with another script: the one that saved the state.
  std::unique_ptr<ServedJob> earlier_job_;
  bool is_earlier_job_writing_ = false;
  CheckpointCoordinator coordinator_;
  Crowd crowd_;
  Listeners listeners_;
  Context context_;
  Routes routes_;
  const Listener* http_ = nullptr;
  /// Results of earlier runs that no sink is left to deliver.
  std::size_t abandoned_ = 0;
  Runtime runtime_;
  StallWatch stalls_;
  Health health_;
  std::atomic<bool> has_answered_ = true;
  std::chrono::steady_clock::time_point asked_at_;
  bool has_told_of_end_ = false;
  /// The outputs of which the log has said so.
  std::set<std::string> suspended_;
  std::map<PulledSource*, Pump> pumps_;

  // For the network's thread.
  /// The outputs that a reload has changed, until that is on disk, and the tasks that wait for it.
  std::set<std::string> held_outputs_;
  std::vector<std::function<void()>> held_tasks_;
  std::uint64_t reloads_ = 0;
  std::uint64_t refused_reloads_ = 0;
  std::string reload_problem_;

  Worker reloader_;
  Worker answerer_;
};

}  // namespace whilst::serve
