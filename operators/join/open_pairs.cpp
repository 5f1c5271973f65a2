#include "operators/join/open_pairs.hpp"

#include <algorithm>

namespace whilst {

EventId OpenPairs::add(const JoinSides& sides, std::array<RowIndex, 2> rows) {
  const EventId id = ids_.next();
  link(sides, {id, rows, {}});
  return id;
}

void OpenPairs::link(const JoinSides& sides, Pair pair) {
  if (pairs_.size() == kNoRow) throw RunError("a join holds over four billion open results");
  const auto position = static_cast<RowIndex>(pairs_.size());
  for (const Port side : {kLeft, kRight}) {
    if (!sides[side].rows().is_open(pair.rows[side])) continue;
    latest_[side].pad(sides[side].size(), kNoRow);
    pair.earlier[side] = std::exchange(latest_[side][pair.rows[side]], position);
  }
  pairs_.push_back(pair);
  last_ticks_.grow(pairs_.size());
  last_ticks_.set(position, end_of(sides, position) - 1);
}

Time OpenPairs::end_of(const JoinSides& sides, RowIndex pair) const {
  const auto [left, right] = pairs_[pair].rows;
  return std::min(sides[kLeft].rows().ends()[left], sides[kRight].rows().ends()[right]);
}

EndedPairs OpenPairs::take_ended(const JoinSides& sides, Time until) {
  for (const Port side : {kLeft, kRight}) {
    for (const RowIndex row : sides[side].closed()) {
      if (row >= latest_[side].size()) continue;
      for (RowIndex pair = latest_[side][row]; pair != kNoRow; pair = pairs_[pair].earlier[side]) {
        if (pairs_[pair].id != kWhole) last_ticks_.set(pair, end_of(sides, pair) - 1);
      }
    }
  }
  ClosesBuilder closes;
  Buffer<RowIndex> left_rows;
  for (const RowIndex pair : last_ticks_.take_before(until)) {
    closes.add(std::exchange(pairs_[pair].id, kWhole), end_of(sides, pair));
    left_rows.push_back(pairs_[pair].rows[kLeft]);
  }
  return {closes.take(), std::move(left_rows)};
}

void OpenPairs::sweep(const JoinSides& sides, const std::array<Buffer<RowIndex>, 2>& numbers) {
  const Buffer<Pair> old = std::exchange(pairs_, {});
  latest_ = {};
  last_ticks_ = {};
  for (Pair pair : old) {
    if (pair.id == kWhole) continue;
    for (const Port side : {kLeft, kRight}) pair.rows[side] = numbers[side][pair.rows[side]];
    link(sides, pair);
  }
}

void OpenPairs::save(const JoinSides& sides, const KeyTable& keys,
                     const std::array<Buffer<RowIndex>, 2>& saved, SavedState& state) const {
  const Buffer<RowIndex> open =
      rows_where(pairs_.size(), [&](RowIndex pair) { return pairs_[pair].id != kWhole; });
  Buffer<Group> groups;
  for (const RowIndex pair : open)
    groups.push_back(sides[kLeft].groups()[pairs_[pair].rows[kLeft]]);
  ids_.save("last id of a pair", state);
  SavedTable& table = state.add("open pairs", keys.save(groups));
  table.set_numbers("id", open, [&](RowIndex pair) { return pairs_[pair].id; });
  for (const Port side : {kLeft, kRight}) {
    const auto numbers =
        open.empty() ? Buffer<RowIndex>() : renumbering(sides[side].size(), saved[side]);
    table.set_numbers(SavedTable::rows_in(kSideNames.at(side)), open,
                      [&](RowIndex pair) { return numbers[pairs_[pair].rows[side]]; });
  }
}

void OpenPairs::restore(const JoinSides& sides, const SavedState& state) {
  ids_.restore("last id of a pair", state);
  const SavedTable& table = state.table("open pairs");
  const auto ids = table.numbers<EventId>("id");
  const auto left = table.numbers<RowIndex>(SavedTable::rows_in(kSideNames[kLeft]));
  const auto right = table.numbers<RowIndex>(SavedTable::rows_in(kSideNames[kRight]));
  for (std::size_t i = 0; i < table.size(); ++i) link(sides, {ids[i], {left[i], right[i]}, {}});
}

std::size_t OpenPairs::bytes() const {
  return pairs_.bytes() + latest_[kLeft].bytes() + latest_[kRight].bytes() + last_ticks_.bytes();
}

}  // namespace whilst
