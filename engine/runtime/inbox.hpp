#pragma once

#include <concurrentqueue.h>

#include <atomic>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <optional>

#include "engine/runtime/message.hpp"

namespace whilst::detail {

/// The queue of one input, from any number of threads to the runtime.
///
/// ConcurrentQueue keeps order only for each producer, and has no bound. So messages are numbered
/// as they are sent and handed out by number, and their sizes are counted here.
class Inbox {
 public:
  using Token = moodycamel::ProducerToken;

  explicit Inbox(std::size_t limit_bytes) : limit_(limit_bytes), reader_(queue_) {}

  Token make_token() { return Token(queue_); }
  /// Gives the message's number, or nothing if the inbox is closed. It takes no notice of the
  /// limit.
  std::optional<std::uint64_t> send(Token& token, Message message);
  /// Takes no more. If it was open and is to `end` the input, that is its last message.
  void close(bool end);
  bool is_closed() const { return (sent_.load(std::memory_order_relaxed) & kClosed) != 0; }
  /// How many messages have been sent.
  std::uint64_t sent() const { return sent_.load(std::memory_order_relaxed) & ~kClosed; }

  std::size_t bytes() const { return bytes_.load(std::memory_order_relaxed); }
  bool is_full() const { return bytes() >= limit_; }
  void charge(std::size_t bytes);
  /// Until it is no longer full, or is closed.
  void wait_for_room();

  /// Notes that something waits to be sent.
  void keep_awake() { is_busy_.store(true, std::memory_order_relaxed); }
  /// The input's CTI, for producers to read.
  std::atomic<Time> cti = kAlways;

  // The rest is for the runtime alone.

  /// Whether something has had to wait to be sent since the last call.
  bool take_busy() { return is_busy_.exchange(false, std::memory_order_relaxed) || is_full(); }
  /// Null if the next message has not come.
  Message* front();
  void pop();
  std::uint64_t popped() const { return popped_; }

 private:
  static constexpr std::uint64_t kClosed = std::uint64_t{1} << 63U;

  void receive();
  void wake_waiting();

  std::size_t limit_;
  moodycamel::ConcurrentQueue<std::unique_ptr<Message>> queue_{0};
  // Producers read this for each event, so nothing that the runtime writes shares its cache line.
  alignas(64) std::atomic<std::uint64_t> sent_ = 0;
  alignas(64) std::atomic<std::size_t> bytes_ = 0;
  std::atomic<bool> is_busy_ = false;

  std::mutex mutex_;
  std::condition_variable has_room_;
  std::uint64_t times_emptied_ = 0;

  moodycamel::ConsumerToken reader_;
  std::deque<std::unique_ptr<Message>> window_;  // From number `popped_` on, with gaps.
  std::uint64_t popped_ = 0;
};

}  // namespace whilst::detail
