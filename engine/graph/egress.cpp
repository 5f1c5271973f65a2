#include "engine/graph/egress.hpp"

#include <algorithm>

#include "engine/data/order.hpp"

namespace whilst {

Egress::Egress(OutputOptions options, Subscriber subscriber, std::size_t batch_size)
    : options_(options),
      subscriber_(std::move(subscriber)),
      batch_size_(batch_size),
      open_(options.sorted || (options.shape == Shape::interval && subscriber_.on_cti),
            batch_size) {}

void Egress::on_batch(Port /*port*/, const Batch& batch, Output& /*out*/) {
  if (!waits_for_ends()) {
    if (options_.shape == Shape::point) {
      deliver(batch);
      return;
    }
    deliver_edges(batch, EventKind::start_edge);
  }
  take_whole(open_.hold(batch));
}

void Egress::on_closes(Port /*port*/, const Closes& closes, Output& /*out*/) {
  take_whole(open_.close(closes));
}

void Egress::on_cti(Port /*port*/, Time cti, Output& /*out*/) {
  if (cti == kForever) take_whole(open_.close_all());
  const Time limit = std::min(cti, open_.oldest_start());
  if (options_.sorted) {
    deliver_sorted(limit);
  } else if (options_.shape == Shape::edge) {
    deliver_edges(take_end_edges(limit), EventKind::end_edge);
  }
  if (limit > delivered_cti_ && subscriber_.on_cti) {
    delivered_cti_ = limit;
    subscriber_.on_cti(limit);
  }
}

std::size_t Egress::state_bytes() const {
  return open_.bytes() + unsorted_.bytes() + end_edges_.bytes();
}

void Egress::take_whole(const Batch& batch) {
  if (options_.sorted) {
    unsorted_.add(batch);
  } else if (options_.shape == Shape::interval) {
    deliver(batch);
  } else {
    queue_end_edges(batch);
  }
}

void Egress::queue_end_edges(const Batch& batch) {
  const Time* ends = batch.ends.data();
  const Batch swapped{.starts = batch.ends, .ends = batch.starts, .columns = batch.columns};
  end_edges_.add(swapped.gather(
      rows_where(batch.size(), [=](RowIndex row) { return ends[row] != kForever; })));
}

Batch Egress::take_end_edges(Time limit) {
  Batch ending = end_edges_.take_before(limit);
  std::swap(ending.starts, ending.ends);
  return ending;
}

void Egress::deliver_sorted(Time limit) {
  const Batch starting = sort_fully(unsorted_.take_before(limit));
  if (options_.shape != Shape::edge) {
    deliver(starting);
    return;
  }
  queue_end_edges(starting);
  const Batch ending = take_end_edges(limit);

  // Merged by time, with ends first where times are equal.
  Buffer<RowIndex> order;
  Buffer<EventKind> kinds;
  for (std::size_t s = 0, e = 0; s < starting.size() || e < ending.size();) {
    const bool end_is_next =
        e < ending.size() && (s == starting.size() || ending.ends[e] <= starting.starts[s]);
    order.push_back(static_cast<RowIndex>(end_is_next ? starting.size() + e++ : s++));
    kinds.push_back(end_is_next ? EventKind::end_edge : EventKind::start_edge);
  }
  BatchBuilder both;
  both.append(starting);
  both.append(ending);
  deliver(both.share().gather(order), kinds.share());
}

void Egress::deliver_edges(const Batch& batch, EventKind kind) const {
  deliver(batch, Buffer(batch.size(), kind).share());
}

void Egress::deliver(const Batch& batch, Array<EventKind> kinds) const {
  if (batch.empty() || !subscriber_.on_events) return;
  const EventBatch events{.starts = batch.starts,
                          .ends = options_.shape == Shape::point ? Array<Time>() : batch.ends,
                          .columns = batch.columns,
                          .kinds = std::move(kinds)};
  if (events.size() <= 2 * batch_size_) {
    subscriber_.on_events(events);
    return;
  }
  for (std::size_t first = 0; first < events.size(); first += batch_size_) {
    subscriber_.on_events(events.slice(first, std::min(batch_size_, events.size() - first)));
  }
}

}  // namespace whilst
