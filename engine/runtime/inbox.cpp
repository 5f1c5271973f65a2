#include "engine/runtime/inbox.hpp"

#include <array>
#include <new>

namespace whilst::detail {

std::optional<std::uint64_t> Inbox::send(Token& token, Message message) {
  auto queued = std::make_unique<Message>(std::move(message));
  std::uint64_t number = sent_.load();
  do {
    if ((number & kClosed) != 0) return std::nullopt;
  } while (!sent_.compare_exchange_weak(number, number + 1));
  queued->number = number;
  charge(sizeof(Message) + queued->bytes);
  if (!queue_.enqueue(token, std::move(queued))) throw std::bad_alloc();
  return number;
}

void Inbox::close(bool end) {
  std::uint64_t number = sent_.load();
  do {
    if ((number & kClosed) != 0) return;
  } while (!sent_.compare_exchange_weak(number, (number + (end ? 1 : 0)) | kClosed));
  wake_waiting();
  if (!end) return;
  charge(sizeof(Message));
  Token token = make_token();
  if (!queue_.enqueue(token,
                      std::make_unique<Message>(Message{.body = Entry::End(), .number = number})))
    throw std::bad_alloc();
}

void Inbox::charge(std::size_t bytes) {
  if (bytes_.fetch_add(bytes) + bytes >= limit_) keep_awake();
}

void Inbox::wait_for_room() {
  std::unique_lock lock(mutex_);
  // Counting the times lets a waiter through although another has filled it again.
  has_room_.wait(lock, [&, before = times_emptied_] {
    return !is_full() || is_closed() || times_emptied_ != before;
  });
}

void Inbox::wake_waiting() {
  const std::scoped_lock lock(mutex_);
  ++times_emptied_;
  has_room_.notify_all();
}

void Inbox::receive() {
  std::array<std::unique_ptr<Message>, 32> messages;
  while (window_.empty() || window_.front() == nullptr) {
    const std::size_t count = queue_.try_dequeue_bulk(reader_, messages.begin(), messages.size());
    if (count == 0) return;
    for (std::unique_ptr<Message>& message : std::span(messages).first(count)) {
      const std::size_t place = message->number - popped_;
      if (window_.size() <= place) window_.resize(place + 1);
      window_[place] = std::move(message);
    }
  }
}

Message* Inbox::front() {
  if ((window_.empty() || window_.front() == nullptr) && popped_ < sent()) receive();
  return window_.empty() ? nullptr : window_.front().get();
}

void Inbox::pop() {
  const std::size_t freed = sizeof(Message) + window_.front()->bytes;
  window_.pop_front();
  ++popped_;
  // Waking at half, and not just below the limit, lets a producer run for a good while.
  const std::size_t before = bytes_.fetch_sub(freed);
  if (before > limit_ / 2 && before - freed <= limit_ / 2) wake_waiting();
}

}  // namespace whilst::detail
