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
    : options_(std::move(options)),
      subscriber_(std::move(subscriber)),
      batch_size_(context.batch_size),
      lacks_ctis_(context.lacks_ctis),
      is_reloadable_(context.is_reloadable),
      open_(holds_ctis_back(), batch_size_),
      unsorted_(context.sort_space) {}

void Egress::subscribe(OutputOptions options, Subscriber subscriber,
                       const OperatorContext& context) {
  const bool held_ctis_back = holds_ctis_back();
  options_ = std::move(options);
  subscriber_ = std::move(subscriber);
  lacks_ctis_ = context.lacks_ctis;
  if (held_ctis_back == holds_ctis_back()) return;
  const SavedTable open = std::exchange(open_, {holds_ctis_back(), batch_size_}).save();
  open_.restore(open);
}

/// Those whose ends have yet to be given, and can still be changed.
Batch Egress::take_open_results() {
  Batch open = open_.close_all();
  if (splice_) open = concatenate(open, splice_->open_results());
  splice_.reset();
  if (options_.sorted) return open;
  return concatenate(concatenate(open, take_end_edges(kForever)),
                     std::exchange(endless_, {}).share());
}

void Egress::splice(Splice::Times times, const Batch& old, bool leaves_points) {
  Batch open = take_open_results();
  if (leaves_points) {
    take_whole(open.gather(rows_where(open.size(), std::bind_front(is_point, std::cref(open)))));
    open = without_points(open);
  }
  const Batch given = old.gather(rows_where(old.size(), [&](RowIndex row) {
    const bool is_open = !old.ids.empty() && old.ids[row] != kWhole;
    return old.ends[row] > times.at && (!is_open || !waits_for_ends());
  }));
  std::vector<std::size_t> all(std::max(open.columns.size(), given.columns.size()));
  std::iota(all.begin(), all.end(), 0);
  splice_.emplace(times, options_.key.value_or(all), open,
                  leaves_points ? without_points(given) : given);
}

void Egress::end_splice(Time time) {
  const Batch left = splice_ ? splice_->open_results() : Batch();
  splice_.reset();
  take_whole(ended_by(left, time));
}

void Egress::finish(Time time) {
  take_whole(ended_by(take_open_results(), time));
  if (options_.sorted) deliver_sorted(kForever);
  if (options_.shape == Shape::edge) deliver_edges({}, take_end_edges(kForever));
}

void Egress::on_batch(Port /*port*/, const Batch& batch, Output& /*out*/) {
  splice_ ? take(splice_->take(batch)) : start(batch);
}

void Egress::take(const Splice::Results& results) {
  if (!results.continued.empty()) take_whole(open_.hold(results.continued));
  if (!results.started.empty()) start(results.started);
}

void Egress::start(const Batch& batch) {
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
  if (splice_) take(splice_->close(closes));
  take_whole(open_.close(closes));
}

void Egress::on_cti(Port /*port*/, Time cti, Output& /*out*/) {
  if (splice_) take(splice_->advance(cti));
  if (splice_ && splice_->is_done()) splice_.reset();
  if (cti == kForever) take_whole(open_.close_all());
  const Time limit = std::min({cti, open_.oldest_start(),
                               splice_ && holds_ctis_back() ? splice_->oldest_start() : kForever});
  if (options_.sorted) {
    deliver_sorted(limit);
  } else if (options_.shape == Shape::edge) {
    deliver_edges(start_edges_.take_before(limit), take_end_edges(limit));
  }
  if (limit > delivered_cti_ && subscriber_.on_cti) {
    delivered_cti_ = limit;
    ++deliveries_;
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
  if (splice_) state.add_part("splice", splice_->save());
}

void Egress::restore(const SavedState& state) {
  state.get("delivered cti", delivered_cti_);
  open_.restore(state.table("open"));
  unsorted_.add(state.table("unsorted").events());
  end_edges_.add(with_times_swapped(state.table("ending").events()));
  if (keeps_endless()) endless_.append(state.table("endless").events());
  if (auto splice = SavedState(state).take_part("splice")) splice_.emplace(std::move(*splice));
  open_count_ = open_events().size();
}

std::size_t Egress::state_bytes() const {
  return open_.bytes() + unsorted_.bytes() + start_edges_.bytes() + end_edges_.bytes() +
         endless_.bytes() + (splice_ ? splice_->bytes() : 0);
}

EventBatch Egress::open_events() const {
  if (options_.shape != Shape::edge) return {};
  BatchBuilder open;
  for (const Batch& part : {endless_.share(), options_.sorted ? Batch() : open_.held(),
                            splice_ && !options_.sorted ? splice_->open_results() : Batch(),
                            with_times_swapped(end_edges_.held())}) {
    if (!part.empty()) open.append(part);
  }
  const Batch sorted = sort_by_start(open.share());
  return {.starts = sorted.starts,
          .ends = Buffer(sorted.size(), kForever).share(),
          .columns = sorted.columns,
          .kinds = Buffer(sorted.size(), EventKind::start_edge).share()};
}

/// A reload ends them like other open results, but an endless run of them must not fill the memory.
bool Egress::keeps_endless() const {
  constexpr std::size_t kMostUnasked = 100'000;
  return options_.keeps_open_events || (is_reloadable_ && endless_.size() < kMostUnasked);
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
  if (keeps_endless() && ending.size() < batch.size()) {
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

void Egress::deliver(const Batch& batch, Array<EventKind> kinds) {
  if (batch.empty() || !subscriber_.on_events) return;
  ++deliveries_;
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
