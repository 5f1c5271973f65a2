#include "engine/exec/egress.hpp"

#include <algorithm>
#include <numeric>

#include "engine/data/order.hpp"

namespace whilst {
namespace {

Batch with_times_swapped(Batch batch) {
  std::swap(batch.starts, batch.ends);
  return batch;
}

}  // namespace

Egress::Egress(OutputOptions options, Subscriber subscriber, const OperatorContext& context)
    : options_(options),
      subscriber_(std::move(subscriber)),
      batch_size_(context.batch_size),
      lacks_ctis_(context.lacks_ctis),
      open_(options.sorted || (options.shape == Shape::interval && subscriber_.on_cti),
            batch_size_),
      unsorted_(context.sort_space) {}

void Egress::on_batch(Port /*port*/, const Batch& batch, Output& /*out*/) {
  if (!waits_for_ends()) {
    if (options_.shape == Shape::point) {
      deliver(batch);
      return;
    }
    start_edges_.add({.starts = batch.starts, .ends = batch.ends, .columns = batch.columns});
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
    deliver_edges(start_edges_.take_before(limit), take_end_edges(limit));
  }
  if (limit > delivered_cti_ && subscriber_.on_cti) {
    delivered_cti_ = limit;
    subscriber_.on_cti(limit);
    detail::leave_if_stopped();
  }
}

void Egress::release_edges() {
  if (!has_edges_to_release()) return;
  const Batch starting = start_edges_.take_before(kForever);
  const Time limit = lacks_ctis_ ? kForever : starting.starts[starting.size() - 1] + 1;
  deliver_edges(starting, take_end_edges(limit));
}

void Egress::save(SavedState& state) const {
  state.put("delivered cti", delivered_cti_);
  state.add("open", open_.save());
  state.add("unsorted", SavedTable(unsorted_.held()));
  state.add("ending", SavedTable(with_times_swapped(end_edges_.held())));
  state.add("endless", SavedTable(endless_.share()));
}

void Egress::restore(const SavedState& state) {
  state.get("delivered cti", delivered_cti_);
  open_.restore(state.table("open"));
  unsorted_.add(state.table("unsorted").events());
  end_edges_.add(with_times_swapped(state.table("ending").events()));
  if (options_.keeps_open_events) endless_.append(state.table("endless").events());
  open_count_ = open_events().size();
}

std::size_t Egress::state_bytes() const {
  return open_.bytes() + unsorted_.bytes() + start_edges_.bytes() + end_edges_.bytes() +
         endless_.bytes();
}

EventBatch Egress::open_events() const {
  if (options_.shape != Shape::edge) return {};
  BatchBuilder open;
  for (const Batch& part : {endless_.share(), options_.sorted ? Batch() : open_.held(),
                            with_times_swapped(end_edges_.held())}) {
    if (!part.empty()) open.append(part);
  }
  const Batch sorted = sort_by_start(open.share());
  return {.starts = sorted.starts,
          .ends = Buffer(sorted.size(), kForever).share(),
          .columns = sorted.columns,
          .kinds = Buffer(sorted.size(), EventKind::start_edge).share()};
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
  const Batch whole{.starts = batch.starts, .ends = batch.ends, .columns = batch.columns};
  const Buffer<RowIndex> ending =
      rows_where(batch.size(), [=](RowIndex row) { return ends[row] != kForever; });
  if (options_.keeps_open_events && ending.size() < batch.size()) {
    endless_.append(whole.gather(
        rows_where(batch.size(), [=](RowIndex row) { return ends[row] == kForever; })));
  }
  end_edges_.add(with_times_swapped(whole.gather(ending)));
}

Batch Egress::take_end_edges(Time limit) {
  return with_times_swapped(end_edges_.take_before(limit));
}

void Egress::deliver_sorted(Time limit) {
  for (Time reached = kAlways; reached < limit;) {
    reached = unsorted_.limit_for(2 * batch_size_, limit);
    deliver_sorted_step(reached);
  }
}

void Egress::deliver_sorted_step(Time limit) {
  const Batch starting = sort_fully(unsorted_.take_before(limit));
  if (options_.shape != Shape::edge) {
    deliver(starting);
    return;
  }
  queue_end_edges(starting);
  deliver_edges(starting, take_end_edges(limit));
}

/// Merges them by time, with ends first where times are equal.
void Egress::deliver_edges(const Batch& starting, const Batch& ending) {
  open_count_ = open_count_ + starting.size() - ending.size();
  if (starting.empty() || ending.empty()) {
    const Batch& only = ending.empty() ? starting : ending;
    const EventKind kind = ending.empty() ? EventKind::start_edge : EventKind::end_edge;
    deliver(only, Buffer(only.size(), kind).share());
    return;
  }
  const auto starts = static_cast<RowIndex>(starting.size());
  const auto all = static_cast<RowIndex>(starts + ending.size());
  BatchBuilder both;
  both.append(starting);
  both.append(ending);
  const Batch edges = both.share();
  Buffer<RowIndex> order(all);
  RowIndex* next = order.data();
  RowIndex start = 0;
  RowIndex end = starts;
  while (start < starts && end < all) {
    const auto is_end = static_cast<RowIndex>(edges.ends[end] <= edges.starts[start]);
    *next++ = start + is_end * (end - start);
    end += is_end;
    start += 1 - is_end;
  }
  std::iota(next, order.end(), start < starts ? start : end);
  Buffer<EventKind> kinds(all);
  std::ranges::transform(order, kinds.data(), [=](RowIndex row) {
    return row < starts ? EventKind::start_edge : EventKind::end_edge;
  });
  deliver(edges.gather(order), kinds.share());
}

void Egress::deliver(const Batch& batch, Array<EventKind> kinds) const {
  if (batch.empty() || !subscriber_.on_events) return;
  const EventBatch events{.starts = batch.starts,
                          .ends = options_.shape == Shape::point ? Array<Time>() : batch.ends,
                          .columns = batch.columns,
                          .kinds = std::move(kinds)};
  if (events.size() <= 2 * batch_size_) {
    subscriber_.on_events(events);
    detail::leave_if_stopped();
    return;
  }
  for (std::size_t first = 0; first < events.size(); first += batch_size_) {
    subscriber_.on_events(events.slice(first, std::min(batch_size_, events.size() - first)));
    detail::leave_if_stopped();
  }
}

}  // namespace whilst
