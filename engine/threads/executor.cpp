#include "engine/threads/executor.hpp"

#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
#include <future>

namespace whilst {

namespace asio = boost::asio;

Executor::Executor(std::size_t threads, std::size_t helpers)
    : count_(threads),
      context_(std::make_shared<asio::io_context>(static_cast<int>(threads + helpers))) {
  context_->get_executor().on_work_started();  // So it runs until it is stopped.
}

void Executor::start(const std::function<void(std::exception_ptr)>& on_error) {
  // A task may destroy its own executor, so each thread keeps the loop alive.
  const auto run = [context = context_, on_error] {
    while (!context->stopped()) {
      try {
        context->run();
      } catch (...) {
        if (!on_error) throw;
        on_error(std::current_exception());
      }
    }
  };
  while (threads_.size() < count_) threads_.emplace_back(run);
}

void Executor::stop() {
  context_->stop();
  for (std::thread& thread : std::exchange(threads_, {}))
    thread.get_id() == std::this_thread::get_id() ? thread.detach() : thread.join();
}

void Executor::post(Task task) { asio::post(*context_, std::move(task)); }

void Executor::call(const Task& task) {
  const auto packaged = std::make_shared<std::packaged_task<void()>>(task);
  std::future<void> done = packaged->get_future();
  post([packaged] { (*packaged)(); });
  done.get();
}

void Executor::after(Duration wait, Task task) {
  auto timer = std::make_shared<asio::steady_timer>(*context_, wait);
  timer->async_wait([timer, task = std::move(task)](auto /*error*/) { task(); });
}

void Executor::every(Duration period, Task task) {
  after(period, [this, period, task = std::move(task)] {
    every(period, task);
    task();
  });
}

bool Executor::help() { return context_->poll_one() > 0; }

}  // namespace whilst
