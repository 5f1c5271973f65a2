#pragma once

#include <exception>
#include <functional>
#include <memory>
#include <thread>
#include <whilst/time.hpp>

namespace boost::asio {
class io_context;
}

namespace whilst::net {

/// An Asio loop with one thread. Any thread may give it work.
class EventLoop {
 public:
  using Task = std::function<void()>;

  EventLoop();
  EventLoop(const EventLoop&) = delete;
  EventLoop& operator=(const EventLoop&) = delete;
  ~EventLoop();

  boost::asio::io_context& context() { return *context_; }

  /// `on_error` is given what a task throws, and the loop goes on.
  void start(std::function<void(std::exception_ptr)> on_error);
  /// Waits for the task that is running. The rest are never run.
  void stop();

  /// Tasks run in the order in which they were posted.
  void post(Task task);
  /// Posts it, and waits for it. Not from the loop itself, which must be running.
  void call(const Task& task);
  void after(Duration wait, Task task);
  void every(Duration period, Task task);

 private:
  std::unique_ptr<boost::asio::io_context> context_;
  std::thread thread_;
};

}  // namespace whilst::net
