#pragma once

#include <condition_variable>
#include <deque>

#include "adapters/server/health.hpp"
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

  /// Opens its output files and its certificate again. Any thread may call it.
  void reopen();
  /// Makes `wait` go on. Any thread may call it.
  void stop();
  /// Once: waits for `stop` or an error, and then shuts down, which delivers what the CTIs allow.
  /// Throws the error, if there was one.
  Stats wait();

  /// Reads the clock and does all that is due, without waiting for the server's own timers.
  void catch_up();

 private:
  CheckpointCoordinator::Options coordinator_options();
  void set_aside(const std::string& key, const Snapshot& part, StateStore& store);
  void connect();
  RuntimeOptions recover();
  void start();
  bool open(PulledSource& source);
  void on_tick(Timestamp now);
  void tick();
  Duration time_without_answer();
  void flush_outputs();
  void note_reject(const Reject& reject);
  Status status();

  void fail(std::exception_ptr error);
  void attempt(const std::function<void()>& step);
  void wait_while(const std::function<bool()>& is_busy, Duration longest);
  std::optional<Checkpoint> finish_query();
  void stop_query();

  std::mutex mutex_;  // For these three.
  std::condition_variable stopping_;
  bool is_stopping_ = false;
  std::exception_ptr error_;

  ServerOptions options_;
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
  ServedJob job_;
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
  std::deque<Executor> pumps_;
};

}  // namespace whilst::serve
