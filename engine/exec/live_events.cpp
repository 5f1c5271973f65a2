#include "engine/exec/live_events.hpp"

namespace whilst {

template <class Ends, class IsOpen>
Buffer<RowIndex> LiveEvents::kept_among(const Ends& ends, IsOpen is_open) const {
  if (keeps_ == Keeps::open_events) return rows_where(ends.size(), is_open);
  const Time last = has_lost_endless_ ? kForever - 1 : kForever;
  return rows_where(ends.size(), [&, first = floor_](RowIndex row) {
    return ends[row] >= first && (ends[row] <= last || is_open(row));
  });
}

Buffer<RowIndex> LiveEvents::kept_rows() const {
  return kept_among(rows_.ends(), [this](RowIndex row) { return rows_.is_open(row); });
}

Batch LiveEvents::kept_of(const Batch& batch) const {
  const Buffer<RowIndex> kept = kept_among(
      batch.ends, [&](RowIndex row) { return !batch.ids.empty() && batch.ids[row] != kWhole; });
  return kept.size() == batch.size() ? batch : batch.gather(kept);
}

/// Returns its last end.
Time LiveEvents::measure(const Batch& batch) {
  Time last = kAlways;
  Time greatest = greatest_end_;
  auto longest = static_cast<std::uint64_t>(longest_);
  for (std::size_t row = 0; row < batch.size(); ++row) {
    const Time end = batch.ends[row];
    last = std::max(last, end);
    greatest = std::max(greatest, end == kForever ? kAlways : end);
    longest =
        std::max(longest, static_cast<std::uint64_t>(end == kForever ? kForever : end) -
                              static_cast<std::uint64_t>(end == kForever ? 0 : batch.starts[row]));
  }
  greatest_end_ = greatest;
  longest_ = static_cast<Time>(std::min<std::uint64_t>(longest, kForever));
  return last;
}

void LiveEvents::on_batch(Port /*port*/, const Batch& batch, Output& /*out*/) {
  constexpr std::size_t kFewRows = 64;
  constexpr std::size_t kMostSmallBatches = 16;
  if (keeps_ == Keeps::no_events || (keeps_ == Keeps::open_events && batch.ids.empty())) return;
  const Time last_end = measure(batch);
  if (last_end < floor_) return;
  recent_.push_back(
      {{batch.starts, batch.ends, batch.ids, {}, batch.columns}, last_end, batch.bytes()});
  recent_bytes_ += recent_.back().bytes;
  small_batches_ += batch.size() < kFewRows ? 1U : 0U;
  if (last_end == kForever || !batch.ids.empty() ||
      small_batches_ > kMostSmallBatches + recent_.size() / 2)
    file_recent();
}

void LiveEvents::on_closes(Port /*port*/, const Closes& closes, Output& /*out*/) {
  if (!may_be_overtaken_) {
    close(closes);
    return;
  }
  Buffer<Time> last_ticks(closes.size());
  std::ranges::transform(closes.ends, last_ticks.data(), [](Time end) { return end - 1; });
  closes_.add({last_ticks.share(), closes.ends, closes.ids});
}

void LiveEvents::on_cti(Port /*port*/, Time cti, Output& /*out*/) {
  if (closes_.size() == 0) return;
  const Batch due = closes_.take_before(cti);
  close({due.ids, due.ends});
}

void LiveEvents::close(const Closes& closes) {
  const Buffer<RowIndex> closed = rows_.close(closes);
  for (const RowIndex row : closed) {
    if (rows_.ends()[row] != kForever) greatest_end_ = std::max(greatest_end_, rows_.ends()[row]);
  }
  sweeps_.note_closed(closed.size());
}

void LiveEvents::file_recent() {
  for (const Recent& each : std::exchange(recent_, {})) {
    if (const Batch kept = kept_of(each.events); !kept.empty()) rows_.append(kept);
  }
  recent_bytes_ = recent_bytes_when_counted_ = small_batches_ = 0;
}

/// A few long events must not keep many batches, so it looks at them all each time they have
/// doubled.
void LiveEvents::drop_recent() {
  for (; !recent_.empty() && recent_.front().last_end < floor_; recent_.pop_front())
    recent_bytes_ -= recent_.front().bytes;
  if (recent_.empty()) small_batches_ = 0;
  recent_bytes_when_counted_ = std::min(recent_bytes_when_counted_, recent_bytes_);
  if (recent_bytes_ <= 2 * recent_bytes_when_counted_) return;
  recent_bytes_when_counted_ = recent_bytes_;
  std::ptrdiff_t balance = 0;
  for (const Recent& each : recent_) {
    balance +=
        4 * std::ranges::count_if(each.events.ends, [this](Time end) { return end >= floor_; }) -
        std::ssize(each.events.ends);
  }
  if (balance < 0) file_recent();
}

void LiveEvents::sweep() {
  rows_.retain(kept_rows());
  sweeps_.swept(rows_.bytes(), {rows_.ends()});
}

void LiveEvents::forget_before(Time time) {
  if (time > floor_ || floor_ == kForever) {
    floor_ = std::max(floor_, time);
    drop_recent();
  }
  // An event may end at the floor itself, and a sweep is always due at forever.
  if (sweeps_.due(rows_.bytes(), std::max(floor_, kAlways + 1) - 1)) sweep();
}

void LiveEvents::shed_brief_events(Time cti) {
  constexpr std::size_t kMostBytes = std::size_t{8} << 20U;
  constexpr Time kWaitsWithout = 8;
  if (recent_bytes_ < kMostBytes || cti == kAlways) return;
  const Time usual_end = recent_[recent_.size() / 2].last_end;
  const Time wait = add_clamped(usual_end, -cti);
  if (wait / 2 <= longest_ || wait > kForever / kWaitsWithout) return;
  floor_ = std::max(floor_, std::min(add_clamped(cti, kWaitsWithout * wait), kForever - 1));
  drop_recent();
}

void LiveEvents::shrink(Time cti) {
  const std::size_t half = state_bytes() / 2;
  for (const Time floor : {cti, greatest_end_ + 1}) {
    floor_ = std::max(floor_, std::min(floor, greatest_end_ + 1));
    drop_recent();
    sweep();
    if (state_bytes() <= half) return;
  }
  file_recent();
  has_lost_endless_ |= rows_.open_rows().size() < rows_.size();
  sweep();
}

void LiveEvents::note_loss(Time until) {
  has_lost_endless_ |= until == kForever;
  if (until == kForever) return;
  greatest_end_ = std::max(greatest_end_, until);
  floor_ = std::max(floor_, until + 1);
}

Batch LiveEvents::events() const {
  const Batch all = rows_.gather_as_held(kept_rows());
  BatchBuilder recent;
  for (const Recent& each : recent_) {
    if (const Batch kept = kept_of(each.events); !kept.empty()) recent.append(kept);
  }
  return concatenate(all, recent.share());
}

Closes LiveEvents::closes() const {
  const Batch all = closes_.held();
  return {all.ids, all.ends};
}

Time LiveEvents::complete_from() const {
  if (has_lost_endless_) return kForever;
  const bool has_forgotten = keeps_ == Keeps::all && floor_ != kAlways;
  return has_forgotten ? std::min(floor_ - 1, greatest_end_) : kAlways;
}

void LiveEvents::rearrange(const Schema& from, const Schema& to) {
  file_recent();
  const Batch all = events();
  rows_ = {};
  if (!all.empty())
    rows_.append(all.with_columns(whilst::rearrange(all.columns, from, to, all.size())));
}

void LiveEvents::save(SavedState& state) const {
  state.put("extent", floor_, greatest_end_, longest_, has_lost_endless_);
  state.add("events", SavedTable(events()));
  state.add("closes", SavedTable(closes_.held()));
}

void LiveEvents::restore(const SavedState& state) {
  state.get("extent", floor_, greatest_end_, longest_, has_lost_endless_);
  if (const Batch events = state.table("events").events(); !events.empty()) rows_.append(events);
  closes_.add(state.table("closes").events());
}

}  // namespace whilst
