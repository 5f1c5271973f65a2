#include "operators/common/endpoints.hpp"

#include <numeric>

#include "engine/data/radix_sort.hpp"

namespace whilst {

void Endpoints::begin_step(const Step& step) {
  rows_.admit(step.inputs[0], keys_);
  sweeps_.note_closed(rows_.closed().size());
  const RowIndex first = rows_.first_new();
  const RowIndex starting = rows_.size() - first;
  Buffer<RowIndex> rows(starting);
  std::iota(rows.begin(), rows.end(), first);
  list_ending(step.until, rows);

  Buffer<Time> times;
  times.prepare(rows.size());
  times.append(std::span(rows_.rows().starts()).subspan(first));
  times.append(rows_.rows().ends().data(), std::span(rows).subspan(starting));
  listed_.clear();
  next_ = 0;
  std::ranges::transform(order_of(times), listed_.extend(rows.size()), [&](RowIndex i) {
    return Endpoint{times[i], rows[i], choose(i < starting, 1, -1)};
  });
}

/// Adds the rows that end before `until`. Only the others need a timer.
void Endpoints::list_ending(Time until, Buffer<RowIndex>& rows) {
  const Time* ends = rows_.rows().ends().data();
  ends_.grow(rows_.size());
  for (const RowIndex row : rows_.closed()) ends_.set(row, ends[row]);
  rows.append(ends_.take_before(until));

  const RowIndex first = rows_.first_new();
  Buffer<Time> timers(rows_.size() - first);
  BranchlessAppender ending(rows, timers.size());
  for (RowIndex i = 0; i < timers.size(); ++i) {
    const Time end = ends[first + i];
    ending.add_if(end < until, first + i);
    timers[i] = choose(end < until, kForever, end);
  }
  ends_.set_from(first, timers);
}

std::span<const Endpoints::Endpoint> Endpoints::next() {
  const std::size_t count = std::min(4 * batch_size_, listed_.size() - next_);
  return all().subspan(std::exchange(next_, next_ + count), count);
}

SavedTable& Endpoints::save(Rows groups, SavedState& state) const {
  state.add("events", rows_.save(rows_yet_to_end(), keys_));
  return state.add("groups", keys_.save(groups));
}

const SavedTable& Endpoints::restore(const SavedState& state) {
  keys_.restore(state.table("groups"));
  rows_.restore(state.table("events"), keys_);
  ends_.grow(rows_.size());
  ends_.set_from(0, rows_.rows().ends());
  return state.table("groups");
}

Buffer<RowIndex> Endpoints::rows_yet_to_end() const {
  return rows_where(rows_.size(), [&](RowIndex row) {
    return rows_.rows().is_open(row) || ends_.is_set(row) ||
           (is_kept_ != nullptr && (*is_kept_)[row] != 0 && rows_.rows().ends()[row] == kForever);
  });
}

Buffer<Group> Endpoints::sweep(Buffer<std::uint8_t> live_groups) {
  const Buffer<RowIndex> yet_to_end = rows_yet_to_end();
  rows_.retain(yet_to_end);
  ends_.retain(yet_to_end);
  listed_ = {};
  next_ = 0;
  Buffer<Group> groups = drop_unused_groups(keys_, {&rows_, 1}, std::move(live_groups));
  sweeps_.swept(bytes(), {rows_.rows().ends()});
  return groups;
}

}  // namespace whilst
