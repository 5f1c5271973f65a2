#include "operators/join/matcher.hpp"

#include <algorithm>

namespace whilst {

Matcher::Matcher(JoinLayout layout, OperatorContext context)
    : layout_(std::move(layout)),
      context_(std::move(context)),
      sides_{KeyedRows(layout_.sides[kLeft]), KeyedRows(layout_.sides[kRight])},
      index_(Band::of(layout_)),
      open_pairs_(context_.partition),
      sweeps_(context_.batch_size) {}

EndedPairs Matcher::begin_step(const Step& step) {
  until_ = step.until;
  for (const Port side : {kLeft, kRight}) {
    sides_[side].admit(step.inputs[side], keys_);
    sweeps_.note_closed(sides_[side].closed().size());
  }
  index_.begin_step(sides_, keys_.size());
  return open_pairs_.take_ended(sides_, until_);
}

Pairs Matcher::next_pairs() {
  Pairs pairs = index_.find_pairs(sides_, context_.batch_size);
  if (pairs.lifetimes.empty()) return {};
  if (!is_true(layout_.residual)) check_residual(pairs);
  if (sides_[kLeft].rows().any_open() || sides_[kRight].rows().any_open()) open_uncertain(pairs);
  return pairs;
}

std::vector<Column> Matcher::outputs(const Pairs& pairs) const {
  std::vector<Column> columns;
  columns.reserve(layout_.outputs.size());
  for (const std::size_t position : layout_.outputs) {
    columns.push_back(pair_column(sides_, pairs.rows, position));
  }
  return columns;
}

void Matcher::check_residual(Pairs& pairs) const {
  Faults faults;
  const Buffer<RowIndex> matching = select_pairs(layout_.residual, sides_, pairs.rows, faults);
  if (!faults.empty()) context_.report_faults(pairs.lifetimes, faults);
  pairs.retain(matching);
}

void Matcher::open_uncertain(Pairs& pairs) {
  Buffer<Time> ends;
  ends.append(pairs.lifetimes.ends);
  Buffer<EventId> ids(ends.size(), kWhole);
  for (std::size_t i = 0; i < ends.size(); ++i) {
    const std::array rows{pairs.rows[kLeft][i], pairs.rows[kRight][i]};
    const bool any_open =
        sides_[kLeft].rows().is_open(rows[kLeft]) || sides_[kRight].rows().is_open(rows[kRight]);
    // An open event does not end before `until_`, so an earlier end is certain.
    if (!any_open || ends[i] <= until_) continue;
    ids[i] = open_pairs_.add(sides_, rows);
    ends[i] = kForever;
  }
  pairs.lifetimes.ends = ends.share();
  pairs.lifetimes.ids = ids.share();
}

std::optional<Buffer<RowIndex>> Matcher::end_step() {
  if (!sweeps_.due(row_bytes(), until_)) return std::nullopt;
  // Later events start at or after `until_`, so those that have ended by then cannot match again.
  std::array<Buffer<RowIndex>, 2> live;
  std::array<Buffer<RowIndex>, 2> numbers;
  for (const Port side : {kLeft, kRight}) {
    live[side] = sides_[side].live_rows(until_);
    if (open_pairs_.bytes() > 0) numbers[side] = renumbering(sides_[side].size(), live[side]);
    sides_[side].retain(live[side]);
  }
  drop_unused_groups(keys_, sides_, {});
  index_.rebuild(sides_, keys_.size(), until_);
  open_pairs_.sweep(sides_, numbers);
  sweeps_.swept(row_bytes(), {sides_[kLeft].rows().ends(), sides_[kRight].rows().ends()});
  return std::move(live[kLeft]);
}

std::pair<Buffer<RowIndex>, SavedTable&> Matcher::save(SavedState& state) const {
  std::array live = {sides_[kLeft].live_rows(until_), sides_[kRight].live_rows(until_)};
  open_pairs_.save(sides_, keys_, live, state);
  state.add(kSideNames[kRight], sides_[kRight].save(live[kRight], keys_));
  SavedTable& left = state.add(kSideNames[kLeft], sides_[kLeft].save(live[kLeft], keys_));
  return {std::move(live[kLeft]), left};
}

void Matcher::restore(const SavedState& state, Time reached) {
  until_ = reached;
  for (const Port side : {kLeft, kRight})
    sides_[side].restore(state.table(kSideNames.at(side)), keys_);
  index_.rebuild(sides_, keys_.size(), until_);
  open_pairs_.restore(sides_, state);
}

std::size_t Matcher::bytes() const { return keys_.bytes() + index_.bytes() + row_bytes(); }

}  // namespace whilst
