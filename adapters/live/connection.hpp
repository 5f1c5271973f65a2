#pragma once

#include <deque>

#include "adapters/live/listener.hpp"

namespace whilst::serve {

/// A client's connection, with its limits of time and memory. A subclass speaks the protocol.
class Connection : public std::enable_shared_from_this<Connection> {
 public:
  explicit Connection(Arrival arrival);
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  virtual ~Connection() = default;

  void start();
  void tick(Duration now);
  bool is_open() const { return !is_closed_; }
  const std::string& peer() const { return peer_; }
  /// Whether it has sent something that the server has yet to take in.
  bool has_unread() const { return is_reading() && (pauses_ > 0 || channel_->has_unread()); }
  std::size_t unsent_bytes() const { return unsent_bytes_; }
  /// The least is cut off first, when there are too many.
  std::pair<bool, Duration> standing() const { return {is_known_, last_active_}; }

  /// Cuts the client off instead, if more than `limit` is waiting for it.
  void send(Chunk chunk, std::size_t limit);
  /// Stops reading until the result has been called.
  std::function<void()> pause();
  /// Closes, once the client has had the chance to read all that was sent.
  void finish();
  /// Closes at once, and counts and logs it.
  void cut(Cut reason, std::string_view detail);
  void close();

 protected:
  virtual void on_open() {}
  /// If it throws an Error, the client is cut off.
  virtual void on_bytes(std::string_view bytes) = 0;
  /// The client sends no more, though it may still read.
  virtual void on_end() { finish(); }
  virtual void on_tick(Duration /*now*/) {}
  virtual void on_close() {}

  /// Cuts the client off if that throws an Error.
  void attempt(const std::function<void()>& work);
  bool is_reading() const { return !is_closed_ && !has_ended_ && !is_finishing_; }
  Listener& listener() const { return listener_; }
  const Context& context() const { return listener_.context(); }
  /// It has done what a proper client does.
  void set_known(bool is_known) { is_known_ = is_known; }
  /// Cuts it off with that complaint, or closes quietly with none, unless this is called again
  /// within `time`. While it is paused, the time starts afresh.
  void expect_within(Duration time, std::string_view complaint);
  void expect_nothing() { patience_.reset(); }
  void reset_on_close(bool resets) { channel_->reset_on_close(resets); }
  /// After `on_end`: stays open for as long as the client does.
  void close_on_hang_up();
  /// The result may be copied and dropped on any thread, since it does not keep the connection
  /// alive.
  std::function<void()> if_alive(std::function<void(Connection&)> action);

 private:
  void read();
  void on_read(std::error_code error, std::size_t bytes);
  void write();
  void on_written(std::error_code error, std::size_t chunks);
  bool is_starved() const;
  void claim_the_loop();
  void say_farewell();

  Listener& listener_;
  std::shared_ptr<net::Channel> channel_;
  std::string peer_;

  std::vector<char> room_;
  BufferBudget::Share share_;
  bool awaits_bytes_ = false;
  int pauses_ = 0;
  std::deque<Chunk> unsent_;
  std::size_t unsent_bytes_ = 0;

  Duration last_active_;
  Duration expecting_since_{};
  std::optional<Duration> patience_;
  std::string_view complaint_;

  bool claims_the_loop_ = false;
  bool is_known_ = false;
  bool has_ended_ = false;
  bool is_finishing_ = false;
  bool is_closed_ = false;
};

}  // namespace whilst::serve
