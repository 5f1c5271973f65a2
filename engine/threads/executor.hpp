#pragma once

#include <exception>
#include <functional>
#include <memory>
#include <thread>
#include <vector>
#include <whilst/time.hpp>

namespace boost::asio {
class io_context;
}

namespace whilst {

/// An Asio loop, and the threads that run it. Any thread may give it work.
class Executor {
 public:
  using Task = std::function<void()>;

  /// `helpers` is how many other threads may call `help`.
  explicit Executor(std::size_t threads = 1, std::size_t helpers = 0);
  Executor(const Executor&) = delete;
  Executor& operator=(const Executor&) = delete;
  ~Executor() { stop(); }

  boost::asio::io_context& context() { return *context_; }
  std::size_t threads() const { return count_; }

  /// `on_error` is given what a task throws, and the loop goes on. With none, the program ends.
  void start(const std::function<void(std::exception_ptr)>& on_error = {});
  /// Waits for the tasks that are running, unless one of them calls it. The rest are never run.
  void stop();

  /// Tasks begin in the order in which they were posted.
  void post(Task task);
  /// Posts it, and waits for it. Not from the loop itself, which must be running.
  void call(const Task& task);
  void after(Duration wait, Task task);
  void every(Duration period, Task task);
  /// Runs one task on this thread. False if none is ready.
  bool help();

 private:
  std::size_t count_;
  std::shared_ptr<boost::asio::io_context> context_;
  std::vector<std::thread> threads_;
};

}  // namespace whilst
