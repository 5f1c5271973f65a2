#include "engine/runtime/host_loop.hpp"

#include <atomic>
#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
#include <mutex>
#include <optional>
#include <thread>

#include "engine/threads/executor.hpp"

namespace whilst::detail {

namespace asio = boost::asio;

struct HostLoop::State : std::enable_shared_from_this<State> {
  /// Call it under the mutex.
  void set_timer(bool may_put_off) {
    timer->expires_after(period);
    timer->async_wait([weak = weak_from_this(), may_put_off](auto /*error*/) {
      if (const auto state = weak.lock()) state->on_timer(may_put_off);
    });
  }

  void on_timer(bool may_put_off) {
    std::unique_lock lock(mutex);
    if (!timer) return;
    const bool puts_off =
        may_put_off && asio::steady_timer::clock_type::now() > timer->expiry() + period;
    set_timer(!puts_off);
    lock.unlock();
    if (!puts_off) on_period();
  }

  std::mutex mutex;
  std::optional<Executor> own;
  asio::io_context* context = nullptr;
  std::optional<asio::executor_work_guard<asio::io_context::executor_type>> work;
  std::optional<asio::steady_timer> timer;
  Duration period{};
  std::function<void()> on_period;
  std::thread::id maker = std::this_thread::get_id();
  std::atomic<bool> has_run = false;
};

HostLoop::HostLoop(asio::io_context* host) : state_(std::make_shared<State>()) {
  if (host == nullptr) {
    state_->own.emplace().start();
    state_->has_run = true;
  }
  state_->context = host == nullptr ? &state_->own->context() : host;
  state_->work.emplace(state_->context->get_executor());
  post([weak = std::weak_ptr(state_)] {
    if (const auto state = weak.lock()) state->has_run = true;
  });
}

void HostLoop::post(std::function<void()> handler) {
  const std::scoped_lock lock(state_->mutex);
  if (state_->context != nullptr) asio::post(*state_->context, std::move(handler));
}

void HostLoop::repeat(Duration period, std::function<void()> handler) {
  const std::scoped_lock lock(state_->mutex);
  if (!state_->work) return;
  state_->period = period;
  state_->on_period = std::move(handler);
  state_->timer.emplace(*state_->context);
  state_->set_timer(true);
}

bool HostLoop::runs_on_this_thread() const {
  const std::scoped_lock lock(state_->mutex);
  return state_->context != nullptr && state_->context->get_executor().running_in_this_thread();
}

bool HostLoop::is_stopped() const {
  const std::scoped_lock lock(state_->mutex);
  return state_->context != nullptr && state_->context->stopped();
}

bool HostLoop::awaits_this_thread() const {
  return !state_->has_run && state_->maker == std::this_thread::get_id();
}

void HostLoop::release() {
  const std::scoped_lock lock(state_->mutex);
  state_->timer.reset();
  state_->work.reset();
}

void HostLoop::leave() {
  release();
  std::unique_lock lock(state_->mutex);
  const bool is_first = std::exchange(state_->context, nullptr) != nullptr;
  lock.unlock();
  if (is_first && state_->own) state_->own->stop();
}

}  // namespace whilst::detail
