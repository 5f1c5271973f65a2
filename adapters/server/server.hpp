#pragma once

#include <condition_variable>
#include <thread>

#include "adapters/server/endpoints.hpp"
#include "adapters/server/health.hpp"
#include "adapters/server/stall_watch.hpp"
#include "adapters/state/checkpoint_coordinator.hpp"

namespace whilst::serve {

/// Runs a script on live inputs. One thread reads, decodes and writes the network, a second runs
/// the query and writes its files, and others read files and post to webhooks. No client can make
/// one of them wait.
class Server {
 public:
  /// It is serving when this returns. Mistakes in the script or the options throw QueryError, and
  /// trouble with files or addresses RunError.
  Server(SourceText script, const Bindings& bindings, ServerOptions options);
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;
  ~Server();

  const std::vector<Listening>& listening() const { return endpoints_.listening(); }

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
  RuntimeOptions recover();
  void on_tick(Timestamp now);
  void start();
  bool start(FileSource& source);
  void pump(FileSource& source, const std::stop_token& stop);
  void tick();
  Duration time_without_answer();
  void flush_outputs();
  void note_reject(const Reject& reject);
  Status status();

  void fail(std::exception_ptr error);
  void wait_while(bool (Endpoints::*is_busy)() const, Duration longest);
  void attempt(const std::function<void()>& step);
  void finish_query();
  void stop_query();
  void close_files();

  std::mutex mutex_;  // For these three.
  std::condition_variable stopping_;
  bool is_stopping_ = false;
  std::exception_ptr error_;

  ServerOptions options_;
  Log log_;
  LatestRejects rejects_;
  BufferBudget buffers_;
  // The loops outlive all that has work on them.
  net::EventLoop network_;
  net::EventLoop query_loop_;
  net::EventLoop disk_;
  WritersFirst writers_first_{network_};
  ServedScript script_;
  CheckpointCoordinator coordinator_;
  Crowd crowd_;
  std::map<std::string, std::uint64_t> replaced_bytes_;
  Context context_;
  Endpoints endpoints_;
  Timestamp began_;
  Duration began_uptime_;
  Runtime runtime_;
  StallWatch stalls_;
  Health health_;
  std::atomic<bool> has_answered_ = true;
  std::chrono::steady_clock::time_point asked_at_;
  bool has_told_of_end_ = false;
  /// The outputs of which the log has said so.
  std::set<std::string> suspended_;
  std::vector<std::jthread> pumps_;
};

}  // namespace whilst::serve
