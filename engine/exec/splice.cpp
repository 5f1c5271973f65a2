#include "engine/exec/splice.hpp"

namespace whilst {

Batch without_points(const Batch& events) {
  return events.gather(
      rows_where(events.size(), [&](RowIndex row) { return !is_point(events, row); }));
}

Batch ended_by(Batch events, Time time) {
  Buffer<Time> ends(events.size());
  for (std::size_t row = 0; row < ends.size(); ++row)
    ends[row] = std::max(std::min(events.ends[row], time), events.starts[row] + 1);
  events.ends = ends.share();
  return events;
}

Splice::Splice(Times times, std::vector<std::size_t> key, const Batch& open, const Batch& given)
    : times_(times),
      key_(std::move(key)),
      from_(times.at),
      warm_(times.errs_until > times.at ? times.errs_until : kAlways) {
  times_.lacks_until = std::max(times.lacks_until, times.at);
  index(open, given);
}

Splice::Splice(SavedState state) {
  state.get("times", times_, key_);
  from_.restore(state.take_part("from").value());
  warm_.restore(state.take_part("warm").value());
  index(state.table("open").events(), state.table("given").events());
}

SavedState Splice::save() const {
  SavedState state;
  state.put("times", times_, key_);
  state.add_part("from", from_.save());
  state.add_part("warm", warm_.save());
  state.add("open", SavedTable(open_results()));
  state.add("given", SavedTable(left_among(open_count_, old_.size())));
  return state;
}

void Splice::index(const Batch& open, const Batch& given) {
  old_ = concatenate(open, given);
  old_.ids = {};
  open_count_ = open_left_ = open.size();
  if (old_.empty()) return;
  if (!open.empty()) oldest_start_ = std::ranges::min(open.starts);
  Buffer<Time> starts(old_.size());
  std::ranges::transform(old_.starts, starts.data(),
                         [this](Time start) { return std::max(start, times_.at); });
  const Buffer<Group> groups = groups_of(old_, starts.share());
  first_.pad(keys_.size(), kNoRow);
  next_.pad(old_.size(), kNoRow);
  for (auto row = static_cast<RowIndex>(old_.size()); row-- > 0;)
    next_[row] = std::exchange(first_[groups[row]], row);
  is_settled_.resize(old_.size());
  by_deadline_ = all_rows(old_.size());
  std::ranges::stable_sort(by_deadline_, {}, [this](RowIndex row) { return deadline(row); });
}

Buffer<Group> Splice::groups_of(const Batch& events, const Array<Time>& starts) {
  std::vector<Column> key = pick(events.columns, key_);
  key.emplace_back(Type::integer, starts);
  Buffer<Group> groups;
  keys_.assign(key, events.size(), groups);
  return groups;
}

Time Splice::deadline(RowIndex result) const {
  const Time until = result < open_count_ ? times_.lacks_until : times_.at;
  return std::min(old_.ends[result], std::max(until, old_.starts[result]));
}

void Splice::settle(RowIndex result) {
  is_settled_[result] = true;
  if (result < open_count_) --open_left_;
}

/// kNoRow if the group has no result left that lasts until `start`.
RowIndex Splice::claim(Group group, Time start, bool must_be_open) {
  if (group >= first_.size()) return kNoRow;
  while (first_[group] != kNoRow && is_settled_[first_[group]])
    first_[group] = next_[first_[group]];
  const RowIndex result = first_[group];
  if (result == kNoRow || old_.ends[result] < start || (must_be_open && result >= open_count_))
    return kNoRow;
  settle(result);
  return result;
}

Splice::Results Splice::match(const Batch& events) {
  if (events.empty() || decided_ == by_deadline_.size()) return {warm_.take(events), {}};
  const Buffer<Group> exact = groups_of(events, events.starts);
  const Buffer<Group> running = groups_of(events, Buffer(events.size(), times_.at).share());
  Buffer<RowIndex> started;
  Buffer<RowIndex> continuing;
  Buffer<RowIndex> continued_results;
  for (RowIndex row = 0; row < events.size(); ++row) {
    const Time start = events.starts[row];
    RowIndex result = claim(exact[row], start, false);
    if (result == kNoRow && start <= times_.lacks_until) result = claim(running[row], start, true);
    if (result == kNoRow) started.push_back(row);
    if (result >= open_count_) continue;
    continuing.push_back(row);
    continued_results.push_back(result);
  }
  Batch continued = events.gather(continuing);
  Batch before = old_.gather(continued_results);
  continued.starts = before.starts;
  continued.columns = std::move(before.columns);
  return {warm_.take(events.gather(started)), continued};
}

Splice::Results Splice::take(const Batch& batch) { return match(from_.take(batch)); }

Splice::Results Splice::close(const Closes& closes) {
  Results results = match(from_.close(closes));
  results.started = concatenate(results.started, warm_.close(closes));
  return results;
}

Splice::Results Splice::advance(Time cti) {
  Results results = match(from_.advance(cti));
  results.started = concatenate(results.started, warm_.advance(cti));
  Buffer<RowIndex> ending;
  for (; decided_ < by_deadline_.size() && deadline(by_deadline_[decided_]) < cti; ++decided_) {
    const RowIndex result = by_deadline_[decided_];
    if (is_settled_[result]) continue;
    settle(result);
    if (result < open_count_) ending.push_back(result);
  }
  results.continued =
      concatenate(results.continued, ended_by(old_.gather(ending), times_.lacks_until));
  // With nothing left to match, later events need not be looked up.
  if (open_left_ == 0 && open_count_ == old_.size()) decided_ = by_deadline_.size();
  return results;
}

Batch Splice::left_among(std::size_t first, std::size_t past) const {
  return old_.gather(
      rows_where(past, [&](RowIndex row) { return row >= first && !is_settled_[row]; }));
}

std::size_t Splice::bytes() const {
  return from_.bytes() + warm_.bytes() + old_.bytes() + keys_.bytes();
}

}  // namespace whilst
