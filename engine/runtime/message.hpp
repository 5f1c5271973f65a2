#pragma once

#include <atomic>
#include <memory>
#include <thread>
#include <variant>
#include <whilst/producer.hpp>

#include "engine/runtime/entry.hpp"

namespace whilst::detail {

/// Single events, which their producer goes on adding to while they are in the queue. So a busy
/// runtime gets large batches, an idle one gets each event at once, and no one has to flush.
class OpenBatch {
 public:
  explicit OpenBatch(const Schema& schema) : events(schema) {}

  /// For the producer. False once the runtime has taken it.
  bool try_lock() {
    State expected = State::open;
    return state_.compare_exchange_strong(expected, State::locked, std::memory_order_acquire);
  }
  void unlock() { state_.store(State::open, std::memory_order_release); }

  /// For the runtime. The lock is held for the time that one event takes.
  void take() {
    constexpr int kSpins = 1000;
    is_wanted_.store(true, std::memory_order_relaxed);
    for (int tries = 0; !try_lock(); ++tries) {
      if (tries > kSpins) std::this_thread::yield();
    }
  }
  /// Then the producer should leave it alone, or the runtime might never get its turn.
  bool is_wanted() const { return is_wanted_.load(std::memory_order_relaxed); }

  // Under the lock:
  EventBuilder events;
  /// That of the latest event.
  Time arrival = kAlways;
  /// What has been counted for the events, toward the queue's limit.
  std::size_t charged_bytes = 0;

 private:
  enum class State : std::uint8_t { open, locked };

  std::atomic<State> state_ = State::open;
  std::atomic<bool> is_wanted_ = false;
};

/// What the runtime needs to know of a producer.
struct ProducerInfo {
  ProducerId id;
  ProducerOptions options;
  /// Of what it sends. A reload may give the input other columns.
  std::shared_ptr<const Schema> schema;
};

/// What waits in an input's queue.
struct Message {
  struct Sync {
    std::function<void()> done;
  };
  using Body = std::variant<Entry::Body, Sync, std::shared_ptr<OpenBatch>>;

  Body body;
  /// What it counts toward the queue's limit, beyond its own size.
  std::size_t bytes = 0;
  /// Null for the runtime's own.
  std::shared_ptr<const ProducerInfo> producer{};
  Time arrival = kAlways;
  std::string original{};
  std::string position{};
  /// Its place among all the messages of the input.
  std::uint64_t number = 0;
  /// Whether it has the columns of the input, and no longer those of its producer.
  bool is_fitted = false;
};

}  // namespace whilst::detail
