#pragma once

#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>
#include <whilst/events.hpp>
#include <whilst/row.hpp>

namespace whilst {

/// Collects single events into an EventBatch.
class EventBuilder {
 public:
  explicit EventBuilder(const Schema& schema);

  std::size_t size() const { return starts_.size(); }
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

namespace detail {
class RuntimeState;
}

/// The way into one input, a batch at a time. Calls only queue: the runtime does the work, in the
/// same order. Use it on the thread that drives the runtime. It may outlive the Runtime, and then
/// does nothing.
class BatchProducer {
 public:
  BatchProducer(std::shared_ptr<detail::RuntimeState> state, std::size_t input)
      : state_(std::move(state)), input_(input) {}

  const Schema& schema() const;
  /// The input's CTI, as far as the runtime has got with what was sent.
  Time current_cti() const;

  /// Shares the batch's memory. Throws QueryError if it does not fit the schema.
  void push(EventBatch events);
  /// Promises that no later event starts, and no later end edge ends, before `time`.
  void cti(Instant time);
  /// Reports a record that could not be decoded, to be treated as the input's `on_error` says.
  void bad_record(std::int64_t line, std::string reason, std::string text = {},
                  std::string source = {});
  /// Ends the input. Events that are still open last forever, and sending more throws QueryError.
  void close() { cti(kForever); }

 protected:
  /// Where the next single event goes.
  EventBuilder& next_event();

 private:
  std::shared_ptr<detail::RuntimeState> state_;
  std::size_t input_;
};

/// Also takes one event at a time.
template <class T>
class Producer : public BatchProducer {
 public:
  explicit Producer(BatchProducer producer) : BatchProducer(std::move(producer)) {}

  void interval(Instant start, Instant end, const T& row) {
    add(EventKind::interval, start, end, row);
  }
  void point(Instant time, const T& row) {
    interval(time, time.time() == kForever ? kForever : time.time() + 1, row);
  }
  void start_edge(Instant start, const T& row) { add(EventKind::start_edge, start, kForever, row); }
  /// Ends the open event that has this start and these values.
  void end_edge(Instant start, Instant end, const T& row) {
    add(EventKind::end_edge, start, end, row);
  }
  /// A row that is live at all times.
  void table_row(const T& row) { interval(kAlways, kForever, row); }

 private:
  void add(EventKind kind, Instant start, Instant end, const T& row) {
    EventBuilder& events = next_event();
    detail::Codec<T>::add(row, events.columns());
    events.add(kind, start.time(), end.time());
  }
};

}  // namespace whilst
