#pragma once

#include <functional>
#include <memory>
#include <whilst/time.hpp>

namespace boost::asio {
class io_context;
}

namespace whilst::detail {

/// A runtime's hold on the Asio loop that it runs on. Any thread may call it.
class HostLoop {
 public:
  /// With null, it runs a loop on a thread of its own.
  explicit HostLoop(boost::asio::io_context* host);
  HostLoop(const HostLoop&) = delete;
  HostLoop& operator=(const HostLoop&) = delete;
  ~HostLoop() { leave(); }

  void post(std::function<void()> handler);
  /// Calls `handler` about once a period. A call that is overdue, as after the whole process was
  /// held up, is put off by one period, so that what came meanwhile is read first.
  void repeat(Duration period, std::function<void()> handler);
  bool runs_on_this_thread() const;
  /// Whether the host has stopped it, so that nothing that is posted will run.
  bool is_stopped() const;
  /// Whether this thread made it, and no thread has run it since: it may well be the one that will.
  bool awaits_this_thread() const;

  /// Ends the repeating, and no longer keeps the host's `run` from returning.
  void release();
  /// From now on the host's loop is not touched. Ends its own thread.
  void leave();

 private:
  struct State;

  std::shared_ptr<State> state_;
};

}  // namespace whilst::detail
