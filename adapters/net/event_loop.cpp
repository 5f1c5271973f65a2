#include "adapters/net/event_loop.hpp"

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
#include <future>

namespace whilst::net {

namespace asio = boost::asio;

EventLoop::EventLoop() : context_(std::make_unique<asio::io_context>(1)) {}

EventLoop::~EventLoop() { stop(); }

void EventLoop::start(std::function<void(std::exception_ptr)> on_error) {
  thread_ = std::thread([this, on_error = std::move(on_error)] {
    const auto until_stopped = asio::make_work_guard(*context_);
    while (!context_->stopped()) {
      try {
        context_->run();
      } catch (...) {
        on_error(std::current_exception());
      }
    }
  });
}

void EventLoop::stop() {
  context_->stop();
  if (thread_.joinable()) thread_.join();
}

void EventLoop::post(Task task) { asio::post(*context_, std::move(task)); }

void EventLoop::call(const Task& task) {
  const auto packaged = std::make_shared<std::packaged_task<void()>>(task);
  std::future<void> done = packaged->get_future();
  post([packaged] { (*packaged)(); });
  done.get();
}

void EventLoop::after(Duration wait, Task task) {
  auto timer = std::make_shared<asio::steady_timer>(*context_, wait);
  timer->async_wait([timer, task = std::move(task)](auto /*error*/) { task(); });
}

void EventLoop::every(Duration period, Task task) {
  after(period, [this, period, task = std::move(task)] {
    every(period, task);
    task();
  });
}

}  // namespace whilst::net
