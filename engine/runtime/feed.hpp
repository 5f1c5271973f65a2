#pragma once

#include <whilst/clock.hpp>

#include "engine/runtime/arrivals.hpp"
#include "engine/runtime/inbox.hpp"

namespace whilst::detail {

class Driver;

/// What an input's producers share, and may keep after the run is over.
struct InputPort {
  InputUse use;
  std::shared_ptr<const InputSpec> spec;
  std::size_t batch_size;
  bool has_journal;
  /// Null if nothing depends on when the input's events arrive.
  std::shared_ptr<const Clock> clock;
  std::shared_ptr<Inbox> inbox;
  std::weak_ptr<Driver> driver;
  /// Null unless its times are those of `arrival()`.
  std::shared_ptr<Arrivals> arrivals;
  std::shared_ptr<const Schema> schema;
  /// Whether a later plan may read the columns that this one does not.
  bool keeps_unread_columns;
};

/// The sending end of one producer.
class Feed {
 public:
  using WriteRow = void (*)(const void* row, std::span<ColumnBuilder> columns);

  Feed(std::shared_ptr<const InputPort> port, ProducerInfo info);
  Feed(const Feed&) = delete;
  Feed& operator=(const Feed&) = delete;
  ~Feed() { close(); }

  const InputPort& port() const { return *port_; }

  SendResult add(EventKind kind, Time start, Time end, const void* row, WriteRow write);
  SendResult push(EventBatch events);
  /// Keeps to the queue's limit, as the options say.
  SendResult send(Entry::Body body, std::size_t bytes = 0);
  SendResult send_at_once(Message::Body body);
  void set_original(std::string original) { original_ = std::move(original); }
  void set_position(std::string position) { position_ = std::move(position); }
  void set_arrival(Time arrival) { arrival_ = arrival; }
  void close();
  void end_input();

 private:
  Time read_clock() const { return port_->clock ? to_time(port_->clock->now()) : kAlways; }
  /// A recording may be replayed with a CTI for each producer.
  bool is_announced() const { return !is_shared_ || port_->has_journal; }
  std::unique_lock<std::mutex> lock_arrivals() const {
    return port_->arrivals ? port_->arrivals->lock() : std::unique_lock<std::mutex>();
  }
  bool may_extend(Time now) const;
  SendResult make_room();
  SendResult enqueue(Message::Body body, std::size_t bytes, Time now);
  void seal();
  void wake() const;

  std::shared_ptr<const InputPort> port_;
  Inbox& inbox_;
  Inbox::Token token_;
  std::shared_ptr<const ProducerInfo> info_;
  bool is_shared_;
  bool has_text_;
  bool is_closed_ = false;
  std::string original_;
  std::string position_;
  Time arrival_ = kForever;

  std::shared_ptr<OpenBatch> batch_;
  std::size_t batch_events_ = 0;
  bool batch_is_full_ = false;
  Time batch_opened_ = kAlways;
  std::uint64_t last_number_ = 0;
};

}  // namespace whilst::detail
