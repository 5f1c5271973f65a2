#include "operators/common/endpoints.hpp"

#include <array>
#include <boost/sort/pdqsort/pdqsort.hpp>

namespace whilst {

void Endpoints::begin_step(const Step& step) {
  rows_.admit(step.inputs[0], keys_);
  sweeps_.note_closed(rows_.closed().size());
  const Buffer<Endpoint> ends = take_ends(step.until);

  const Time* starts = rows_.rows().starts().data();
  const RowIndex size = rows_.size();
  RowIndex row = rows_.first_new();
  listed_.clear();
  next_ = 0;
  Endpoint* out = listed_.extend(ends.size() + (size - row));
  const Endpoint* end = ends.begin();
  while (row < size && end != ends.end()) {
    // An index in place of a branch, which would be mispredicted half the time.
    const std::array both{Endpoint{starts[row], row, 1}, *end};
    const auto end_is_next = static_cast<RowIndex>(end->time < starts[row]);
    *out++ = both[end_is_next];
    end += end_is_next;
    row += 1 - end_is_next;
  }
  for (; row < size; ++row) *out++ = {starts[row], row, 1};
  std::copy(end, ends.end(), out);
}

Buffer<Endpoints::Endpoint> Endpoints::take_ends(Time until) {
  const Time* times = rows_.rows().ends().data();
  ends_.grow(rows_.size());
  for (RowIndex row = rows_.first_new(); row < rows_.size(); ++row) ends_.set(row, times[row]);
  for (const RowIndex row : rows_.closed()) ends_.set(row, times[row]);

  const Buffer<RowIndex> due = ends_.take_before(until);
  Buffer<Endpoint> ends(due.size());
  std::ranges::transform(due, ends.data(),
                         [=](RowIndex row) { return Endpoint{times[row], row, -1}; });
  boost::sort::pdqsort_branchless(
      ends.begin(), ends.end(),
      [](const Endpoint& a, const Endpoint& b) { return a.time < b.time; });
  return ends;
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
  for (RowIndex row = 0; row < rows_.size(); ++row) ends_.set(row, rows_.rows().ends()[row]);
  return state.table("groups");
}

Buffer<RowIndex> Endpoints::rows_yet_to_end() const {
  return rows_where(rows_.size(),
                    [&](RowIndex row) { return rows_.rows().is_open(row) || ends_.is_set(row); });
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
