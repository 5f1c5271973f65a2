#include "engine/runtime/feed.hpp"

#include <algorithm>

#include "engine/runtime/driver.hpp"

namespace whilst::detail {
namespace {

constexpr std::size_t kMostBatchBytes = std::size_t{256} * 1024;
/// The events of a batch count as having arrived together, so it stays open only so long.
constexpr Time kMostBatchNanoseconds = 1'000'000;

std::size_t bytes_of(const EventBatch& events) {
  std::size_t bytes = events.size() * sizeof(Time) * (events.lines.empty() ? 2 : 3);
  const auto count = [&](const Column& column) {
    bytes += column.size() * sizeof(Time) + column.text().size();
  };
  std::ranges::for_each(events.columns, count);
  for (const Column* part : {&events.edge_ids, &events.texts, &events.sources}) count(*part);
  return bytes;
}

}  // namespace

Feed::Feed(std::shared_ptr<const InputPort> port, ProducerInfo info)
    : port_(std::move(port)),
      inbox_(*port_->inbox),
      token_(inbox_.make_token()),
      info_(std::make_shared<ProducerInfo>(std::move(info))),
      is_shared_(port_->spec->progress() == Progress::shared),
      has_text_(std::ranges::any_of(port_->use.schema, holds_text, &Field::type)) {
  if (is_announced()) send_at_once(Entry::Open());
}

bool Feed::may_extend(Time now) const {
  if (batch_ == nullptr || batch_is_full_ || batch_->is_wanted() || inbox_.is_closed())
    return false;
  // With one CTI, what is late depends on the order among producers, so none may jump the queue.
  if (is_shared_ && inbox_.sent() != last_number_ + 1) return false;
  return now <= batch_opened_ + kMostBatchNanoseconds;
}

SendResult Feed::add(EventKind kind, Time start, Time end, const void* row, WriteRow write) {
  Time now = read_clock();
  const auto add_to = [&](OpenBatch& batch) {
    if (port_->arrivals) stamp(kind, start, end, port_->arrivals->take(now, 1));
    write(row, batch.events.columns());
    batch.events.add(kind, start, end);
    batch.arrival = now;
    batch_events_ = batch.events.size();
    batch_is_full_ = batch_events_ >= port_->batch_size ||
                     (has_text_ && batch.events.bytes() >= kMostBatchBytes);
  };
  if (may_extend(now) && batch_->try_lock()) {
    const std::scoped_lock lock(std::adopt_lock, *batch_);
    const auto in_order = lock_arrivals();
    add_to(*batch_);
    return SendResult::queued;
  }
  if (const SendResult room = make_room(); room != SendResult::queued) return room;
  const auto in_order = lock_arrivals();
  now = read_clock();
  auto batch = std::make_shared<OpenBatch>(port_->use.schema);
  batch->events.reserve(batch_events_);
  add_to(*batch);
  const SendResult result = enqueue(batch, 0, now);
  batch_ = std::move(batch);
  batch_opened_ = now;
  return result;
}

SendResult Feed::push(EventBatch events) {
  const std::size_t bytes = bytes_of(events);
  return send(std::move(events), bytes);
}

SendResult Feed::send(Entry::Body body, std::size_t bytes) {
  if (const SendResult room = make_room(); room != SendResult::queued) return room;
  const auto in_order = lock_arrivals();
  Time now = std::min(read_clock(), std::exchange(arrival_, kForever));
  if (port_->arrivals) {
    now = port_->arrivals->take(now, records_in(body));
    stamp(body, now, 1);
  }
  return enqueue(std::move(body), bytes, now);
}

SendResult Feed::send_at_once(Message::Body body) {
  seal();
  return is_closed_ ? SendResult::closed : enqueue(std::move(body), 0, read_clock());
}

/// Now that the open batch has stopped growing, its size can be counted.
void Feed::seal() {
  const std::shared_ptr<OpenBatch> batch = std::move(batch_);
  if (batch == nullptr || batch->is_wanted() || !batch->try_lock()) return;
  const std::scoped_lock lock(std::adopt_lock, *batch);
  batch->charged_bytes = batch->events.bytes();
  inbox_.charge(batch->charged_bytes);
}

SendResult Feed::make_room() {
  seal();
  if (is_closed_ || inbox_.is_closed()) return SendResult::closed;
  const WhenFull policy = info_->options.when_full;
  if (!inbox_.is_full() || policy == WhenFull::exceed) return SendResult::queued;
  if (policy == WhenFull::refuse) return SendResult::full;
  bool may_wait = false;
  if (const auto driver = port_->driver.lock()) may_wait = !driver->work_for_room(inbox_);
  if (may_wait) inbox_.wait_for_room();
  return SendResult::queued;
}

SendResult Feed::enqueue(Message::Body body, std::size_t bytes, Time now) {
  bytes += original_.size();
  const auto number =
      inbox_.send(token_, {std::move(body), bytes, info_, now, std::exchange(original_, {}),
                           std::exchange(position_, {})});
  if (!number) return SendResult::closed;
  last_number_ = *number;
  wake();
  return SendResult::queued;
}

void Feed::wake() const {
  if (const auto driver = port_->driver.lock()) driver->wake();
}

void Feed::close() {
  seal();
  if (is_announced()) send_at_once(Entry::Close());
  is_closed_ = true;
}

void Feed::end_input() {
  inbox_.close(true);
  wake();
}

}  // namespace whilst::detail
