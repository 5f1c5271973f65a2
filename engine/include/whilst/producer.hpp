#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>
#include <whilst/error.hpp>
#include <whilst/events.hpp>
#include <whilst/row.hpp>

namespace whilst {

/// Collects single events into an EventBatch.
class EventBuilder {
 public:
  explicit EventBuilder(const Schema& schema);

  std::size_t size() const { return starts_.size(); }
  std::size_t bytes() const;
  void reserve(std::size_t events);
  /// Add one value to each of these, and then call `add`.
  std::span<ColumnBuilder> columns() { return columns_; }
  void add(EventKind kind, Time start, Time end) {
    if (kind != EventKind::interval || !kinds_.empty()) {
      kinds_.pad(size(), EventKind::interval);
      kinds_.push_back(kind);
    }
    starts_.push_back(start);
    ends_.push_back(end);
  }
  /// Leaves the builder empty.
  EventBatch take();

 private:
  Buffer<Time> starts_;
  Buffer<Time> ends_;
  Buffer<EventKind> kinds_;  // Empty until the first edge.
  std::vector<ColumnBuilder> columns_;
};

/// What a producer does with events when its input's queue is full.
enum class WhenFull : std::uint8_t {
  /// It waits for room. On a thread that runs the runtime, where that would never come, it does
  /// the runtime's work itself, callbacks and all; and failing that, it exceeds the limit.
  block,
  /// It leaves them out, and answers SendResult::full.
  refuse,
  /// It queues them. For a caller that paces itself with `is_full` and `sync`.
  exceed,
};

enum class SendResult : std::uint8_t {
  queued,
  full,
  closed,  ///< The producer is closed, the input has ended, or the run is over.
};

struct ProducerOptions {
  WhenFull when_full = WhenFull::block;
  /// The `source` of its rejects.
  std::string name{};
  /// Told of its own rejects, before RuntimeOptions::on_reject is.
  std::function<void(const Reject&)> on_reject{};
};

namespace detail {
class Feed;
}

/// One way into an input, a batch at a time. Calls only queue: the runtime does the work, in the
/// same order, and nothing needs flushing. Give each thread its own. It may outlive the Runtime.
class BatchProducer {
 public:
  explicit BatchProducer(std::unique_ptr<detail::Feed> feed);
  BatchProducer(BatchProducer&& other) noexcept;
  BatchProducer& operator=(BatchProducer&& other) noexcept;
  /// Closes it.
  ~BatchProducer();

  const Schema& schema() const;
  /// The input's CTI, as far as the runtime has got with what was sent.
  Time current_cti() const;
  bool is_full() const;

  /// Shares the batch's memory. Throws QueryError if it does not fit the schema.
  SendResult push(EventBatch events);
  /// Promises that no later event starts, and no later end edge ends, before `time`. At kForever it
  /// is `end_input`.
  SendResult cti(Instant time);
  /// Reports a record that could not be decoded, to be treated as the input's `on_error` says.
  SendResult bad_record(std::int64_t line, std::string reason, std::string text = {},
                        std::string source = {});
  /// The runtime calls `done` once it has taken in all that was sent before, and has delivered the
  /// results that this allows. It does not if the run is stopped first.
  SendResult sync(std::function<void()> done);
  /// Says that there is data which has yet to be sent, so the input is not idle just now.
  void keep_awake();

  /// This producer sends no more, and so no longer holds back the input's CTI. The input goes on.
  void close();
  /// Ends the input, for every producer: its CTI becomes forever, and so do its open events' ends.
  void end_input();

  detail::Feed& internals() { return *feed_; }

 protected:
  using WriteRow = void (*)(const void* row, std::span<ColumnBuilder> columns);
  SendResult add(EventKind kind, Time start, Time end, const void* row, WriteRow write);

 private:
  std::unique_ptr<detail::Feed> feed_;
};

/// Also takes one event at a time.
template <class T>
class Producer : public BatchProducer {
 public:
  explicit Producer(BatchProducer producer) : BatchProducer(std::move(producer)) {}

  SendResult interval(Instant start, Instant end, const T& row) {
    return send(EventKind::interval, start, end, row);
  }
  SendResult point(Instant time, const T& row) {
    return interval(time, time.time() == kForever ? kForever : time.time() + 1, row);
  }
  SendResult start_edge(Instant start, const T& row) {
    return send(EventKind::start_edge, start, kForever, row);
  }
  /// Ends the open event that has this start and these values.
  SendResult end_edge(Instant start, Instant end, const T& row) {
    return send(EventKind::end_edge, start, end, row);
  }
  /// A row that is live at all times.
  SendResult table_row(const T& row) { return interval(kAlways, kForever, row); }

 private:
  SendResult send(EventKind kind, Instant start, Instant end, const T& row) {
    return add(kind, start.time(), end.time(), &row,
               [](const void* own, std::span<ColumnBuilder> columns) {
                 detail::Codec<T>::add(*static_cast<const T*>(own), columns);
               });
  }
};

}  // namespace whilst
