// How a server stops: it reads what has arrived, finishes the query, and saves its state.

#include <algorithm>
#include <chrono>
#include <thread>

#include "adapters/server/server.hpp"

namespace whilst::serve {
namespace {

/// For what senders have already sent, and for what clients have yet to take.
constexpr Duration kLastReadingTime = std::chrono::seconds(1);
constexpr Duration kLastWritingTime = std::chrono::seconds(3);

}  // namespace

void Server::stop() { fail(nullptr); }

void Server::fail(std::exception_ptr error) {
  const std::scoped_lock lock(mutex_);
  if (!error_) error_ = std::move(error);
  is_stopping_ = true;
  stopping_.notify_all();
}

Stats Server::wait() {
  std::unique_lock lock(mutex_);
  stopping_.wait(lock, [this] { return is_stopping_; });
  lock.unlock();

  is_ending_ = true;
  for (Worker* worker : {&reloader_, &answerer_}) worker->thread.stop();
  const auto any_has = [this](bool (Endpoint::*has)() const) {
    return std::ranges::any_of(job_->endpoints(), has);
  };
  network_.call([this] {
    listeners_.stop_accepting();
    for (Endpoint* endpoint : job_->endpoints()) endpoint->hurry();
  });
  wait_while([&] { return listeners_.has_unread() || any_has(&Endpoint::has_unread); },
             kLastReadingTime);
  std::optional<Checkpoint> last;
  attempt([&] { last = finish_query(); });
  wait_while([&] { return listeners_.has_unsent() || any_has(&Endpoint::has_unsent); },
             kLastWritingTime);
  network_.stop();
  log_.catch_up(true);
  listeners_.log_losses(log_);
  for (Endpoint* endpoint : job_->endpoints()) {
    endpoint->stop();
    endpoint->finish();
  }
  attempt([&] {
    last ? coordinator_.save_at_stop(*last, runtime_.stats()) : flush_outputs();
    job_->files().commit();
  });

  lock.lock();
  if (error_) std::rethrow_exception(error_);
  return runtime_.stats();
}

/// Between two steps of a connection's work there may be a moment when it has none, so this looks
/// twice.
void Server::wait_while(const std::function<bool()>& is_busy, Duration longest) {
  const auto deadline = std::chrono::steady_clock::now() + longest;
  for (int times_at_rest = 0; times_at_rest < 2 && std::chrono::steady_clock::now() < deadline;) {
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
    network_.call([&] { times_at_rest = is_busy() ? 0 : times_at_rest + 1; });
  }
}

void Server::stop_query() {
  runtime_.stop();
  pumps_.clear();
  disk_.stop();
  query_loop_.stop();
}

/// Gives the last checkpoint, if one is to be written.
std::optional<Checkpoint> Server::finish_query() {
  runtime_.shut_down();
  std::optional<Reject> fatal;
  std::optional<Checkpoint> last;
  try {
    runtime_.wait();
    if (coordinator_.has_state()) last = runtime_.checkpoint();
  } catch (const RejectError& error) {
    fatal = error.reject();
  } catch (...) {
    fail(std::current_exception());
  }
  stop_query();
  if (fatal) job_->files().add_reject(*fatal);
  flush_outputs();
  coordinator_.stop();
  return last;
}

}  // namespace whilst::serve
