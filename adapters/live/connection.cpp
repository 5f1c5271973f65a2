#include "adapters/live/connection.hpp"

#include <fmt/core.h>

#include "adapters/live/limits.hpp"
#include "engine/text/times.hpp"

namespace whilst::serve {
namespace {

constexpr std::size_t kLeastRoom = 4096;
/// Each connection gets one read in turn, so this bounds how long a busy one keeps the rest
/// waiting.
constexpr std::size_t kMostRoom = std::size_t{64} * 1024;
constexpr std::size_t kMostChunksAtOnce = 64;
/// About what a chunk takes, beside its text.
constexpr std::size_t kChunkBytes = 64;

}  // namespace

Connection::Connection(Arrival arrival)
    : listener_(arrival.listener),
      channel_(std::move(arrival.channel)),
      peer_(std::move(arrival.peer)),
      room_(kLeastRoom),
      share_(context().buffers),
      last_active_(context().clock.uptime()) {}

void Connection::start() {
  expect_within(kGreetingTime, "no TLS handshake");
  channel_->open([self = shared_from_this()](std::error_code error) {
    if (self->is_closed_) return;
    if (error) {
      self->cut(Cut::protocol, "the TLS handshake failed: " + error.message());
      return;
    }
    self->expect_nothing();
    self->on_open();
    self->read();
  });
}

void Connection::expect_within(Duration time, std::string_view complaint) {
  if (is_finishing_) return;
  expecting_since_ = context().clock.uptime();
  patience_ = time;
  complaint_ = complaint;
}

void Connection::tick(Duration now) {
  if (pauses_ > 0 && !is_finishing_) expecting_since_ = now;
  if (!patience_ || now - expecting_since_ < *patience_) {
    on_tick(now);
  } else if (complaint_.empty()) {
    close();
  } else {
    cut(Cut::timeout, fmt::format("{} within {}", complaint_, format_duration(patience_->count())));
  }
}

void Connection::read() {
  if (awaits_bytes_ || is_closed_ || has_ended_ || (pauses_ > 0 && !is_finishing_)) return;
  awaits_bytes_ = true;
  channel_->read(room_, std::bind_front(&Connection::on_read, shared_from_this()));
}

void Connection::on_read(std::error_code error, std::size_t bytes) {
  awaits_bytes_ = false;
  if (error || is_closed_) {
    close();
    return;
  }
  has_ended_ = bytes == 0;
  last_active_ = context().clock.uptime();
  if (!is_finishing_) {
    attempt([&] { bytes == 0 ? on_end() : on_bytes({room_.data(), bytes}); });
  } else if (has_ended_ && unsent_.empty()) {
    close();
  }
  const std::size_t more_room = std::min(4 * bytes, kMostRoom);
  if (bytes == room_.size() && share_.resize(more_room)) room_.resize(more_room);
  // On a core that it shares with the query, a trickle would keep this thread for a whole time
  // slice.
  if (bytes < kLeastRoom) context().network.post([] { std::this_thread::yield(); });
  if (context().writers_first.is_holding()) context().writers_first.afterwards(pause());
  read();
}

void Connection::attempt(const std::function<void()>& work) {
  try {
    work();
  } catch (const Error& error) {
    cut(Cut::protocol, error.what());
  }
}

std::function<void()> Connection::if_alive(std::function<void(Connection&)> action) {
  return [weak = weak_from_this(), action = std::move(action)] {
    const std::shared_ptr<Connection> self = weak.lock();
    if (self != nullptr && self->is_open()) action(*self);
  };
}

std::function<void()> Connection::pause() {
  ++pauses_;
  return if_alive([](Connection& self) {
    --self.pauses_;
    self.read();
  });
}

void Connection::send(Chunk chunk, std::size_t limit) {
  if (is_closed_ || is_finishing_ || chunk->empty()) return;
  if (unsent_bytes_ > limit) {
    cut(Cut::slow, fmt::format("it has left more than {} bytes unread", limit));
    return;
  }
  unsent_bytes_ += chunk->size() + kChunkBytes;
  unsent_.push_back(std::move(chunk));
  if (unsent_.size() == 1) write();
  claim_the_loop();
}

bool Connection::is_starved() const {
  constexpr std::size_t kBehind = std::size_t{256} * 1024;
  return !is_closed_ && unsent_bytes_ > kBehind && channel_->has_room();
}

void Connection::claim_the_loop() {
  if (claims_the_loop_ || !is_starved()) return;
  claims_the_loop_ = true;
  context().writers_first.hold_while(
      [self = shared_from_this()] { return self->claims_the_loop_ = self->is_starved(); });
}

void Connection::write() {
  std::vector<std::string_view> pieces;
  for (std::size_t i = 0; i < std::min(unsent_.size(), kMostChunksAtOnce); ++i)
    pieces.emplace_back(*unsent_[i]);
  channel_->write(pieces, [self = shared_from_this(), count = pieces.size()](auto error) {
    self->on_written(error, count);
  });
}

void Connection::on_written(std::error_code error, std::size_t chunks) {
  if (is_closed_) return;
  // A sender that takes no acks may still have records on their way.
  if (error && !is_reading()) close();
  for (; chunks > 0; --chunks) {
    unsent_bytes_ -= unsent_.front()->size() + kChunkBytes;
    unsent_.pop_front();
  }
  if (is_closed_) return;
  last_active_ = context().clock.uptime();
  if (!unsent_.empty()) {
    write();
  } else if (is_finishing_) {
    say_farewell();
  }
}

void Connection::finish() {
  if (is_closed_ || is_finishing_) return;
  expect_within(kFarewellTime, "");
  is_finishing_ = true;
  is_known_ = false;
  if (unsent_.empty()) say_farewell();
}

/// Closing with bytes unread would reset the connection, and the client might lose its last reply.
/// So they are read, and thrown away.
void Connection::say_farewell() {
  channel_->end_writing();
  context().network.post(
      [self = shared_from_this()] { self->has_ended_ ? self->close() : self->read(); });
}

void Connection::close_on_hang_up() {
  channel_->await_hang_up([self = shared_from_this()] { self->close(); });
}

void Connection::cut(Cut reason, std::string_view detail) {
  if (!is_closed_) listener_.note_cut(reason, peer_, detail);
  close();
}

void Connection::close() {
  if (std::exchange(is_closed_, true)) return;
  channel_->close();
  on_close();
  listener_.forget(shared_from_this());
}

}  // namespace whilst::serve
