#include "adapters/job/feeder.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include <algorithm>
#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/steady_timer.hpp>
#include <list>

#include "engine/text/wording.hpp"

namespace whilst {
namespace {

namespace asio = boost::asio;
using Clock = std::chrono::steady_clock;

constexpr auto kPatience = std::chrono::seconds(1);
constexpr std::size_t kMostBacklog = 100'000;

/// Reads next from the input with the least CTI, so that joins hold as little as they can.
class Feeder {
 public:
  Feeder(const Plan& plan, std::span<PulledSource* const> sources, FeedOptions options)
      : options_(std::move(options)), runtime_(loop_, plan, runtime_options()), timer_(loop_) {
    for (PulledSource* source : sources) {
      if (!source->use().used) continue;
      source->open(runtime_.producer(source->name(), {.when_full = WhenFull::exceed}),
                   {.batch_size = options_.runtime.batch_size,
                    .keep_text = options_.keep_text,
                    .is_recorded = options_.runtime.internal.journal != nullptr,
                    .pool = options_.pool});
      open_.push_back(
          {source, source->use().needs_ctis && source->may_block() && source->is_manual()});
    }
  }

  Stats run() {
    for (; !loop_.stopped(); loop_.run_for(std::chrono::milliseconds(100))) options_.on_pause();
    runtime_.wait();
    return runtime_.stats();
  }

 private:
  struct Input {
    PulledSource* source;
    /// Until the user has been told that it does.
    bool may_hold_up;
    Clock::time_point last_sent = Clock::now();
    std::optional<asio::posix::stream_descriptor> readable{};
    bool awaited = false;
    /// Whether it was blocked at the last try, and has no descriptor to wait for.
    bool is_polled = false;
  };

  RuntimeOptions runtime_options() {
    RuntimeOptions options = options_.runtime;
    options.live = false;
    options.on_error = [this](const std::exception& /*error*/) { loop_.stop(); };
    options.on_idle = [this] {
      runtime_is_idle_ = true;
      feed();
    };
    return options;
  }

  void feed() {
    if (!runtime_is_idle_) return;
    if (open_.empty()) {
      timer_.cancel();
      return;
    }
    for (const Input& input : open_) {
      if (!input.awaited && !input.is_polled) input.source->producer().keep_awake();
    }
    // The sort is stable, and whoever sends goes to the back, so equals take turns.
    open_.sort([](const Input& a, const Input& b) {
      return a.source->producer().current_cti() < b.source->producer().current_cti();
    });
    for (auto input = open_.begin(); input != open_.end(); ++input) {
      if (!may_read(*input)) continue;
      const PulledSource::Outcome outcome = input->source->send_more();
      input->is_polled =
          outcome == PulledSource::Outcome::blocked && input->source->descriptor() < 0;
      if (outcome == PulledSource::Outcome::blocked) {
        await(*input);
        continue;
      }
      input->last_sent = Clock::now();
      runtime_is_idle_ = false;
      if (outcome == PulledSource::Outcome::ended) input->readable.reset();
      std::list<Input>& list = outcome == PulledSource::Outcome::ended ? ended_ : open_;
      list.splice(list.end(), open_, input);
      return;
    }
    options_.before_waiting();
    tell_of_hold_ups();
    set_timer();
  }

  /// An input that is ahead stops when too much waits for the one behind. A pipe goes on if that
  /// one stays quiet, since its writer may be the same program.
  bool may_read(const Input& input) const {
    const Input& furthest_behind = open_.front();
    return input.source->producer().current_cti() ==
               furthest_behind.source->producer().current_cti() ||
           runtime_.stats().backlog < kMostBacklog ||
           (input.source->may_block() && Clock::now() - furthest_behind.last_sent >= kPatience);
  }

  void await(Input& input) {
    const int descriptor = input.source->descriptor();
    if (descriptor < 0 || std::exchange(input.awaited, true)) return;
    const int flags = ::fcntl(descriptor, F_GETFL);
    if (!input.readable) input.readable.emplace(loop_, ::fcntl(descriptor, F_DUPFD_CLOEXEC, 0));
    input.readable->async_wait(asio::posix::descriptor_base::wait_read,
                               [this, &input](auto /*error*/) {
                                 input.awaited = false;
                                 feed();
                               });
    // Asio has made it non-blocking, which the shell that shares standard input would not expect.
    ::fcntl(descriptor, F_SETFL, flags);
  }

  void tell_of_hold_ups() {
    if (Clock::now() - began_ < kPatience) return;
    for (Input& input : open_) {
      if (!input.may_hold_up || input.source->producer().current_cti() != kAlways) continue;
      input.may_hold_up = false;
      options_.notify(fmt::format(
          "input {} is a pipe with no CTIs, so results wait until it ends; if its events come in "
          "order, add --with {}.delay=0, or a `delay` as long as they can be late",
          quote(input.source->name()), printable(input.source->name())));
    }
  }

  void set_timer() {
    if (std::exchange(timer_is_set_, true)) return;
    timer_.expires_after(std::chrono::milliseconds(kPatience) / 4);
    timer_.async_wait([this](auto /*error*/) {
      timer_is_set_ = false;
      feed();
    });
  }

  FeedOptions options_;
  asio::io_context loop_{1};
  Runtime runtime_;
  asio::steady_timer timer_;
  std::list<Input> open_;
  std::list<Input> ended_;  // Handlers may still refer to them.
  Clock::time_point began_ = Clock::now();
  bool runtime_is_idle_ = false;
  bool timer_is_set_ = false;
};

}  // namespace

Stats feed_to_the_end(const Plan& plan, std::span<PulledSource* const> sources,
                      FeedOptions options) {
  return Feeder(plan, sources, std::move(options)).run();
}

}  // namespace whilst
