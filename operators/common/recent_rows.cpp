#include "operators/common/recent_rows.hpp"

#include <fmt/core.h>

#include "engine/text/times.hpp"

namespace whilst {

RecentRows::RecentRows(KeyedRows::Layout layout, std::size_t count, Time within,
                       std::size_t batch_size)
    : count_(count),
      within_(within),
      rows_(
          {.key = std::move(layout.key), .stored = std::move(layout.stored), .reads_ends = false}),
      sweeps_(batch_size) {}

void RecentRows::admit(const Step::Input& input) {
  rows_.admit(input, keys_);
  lists_.grow(keys_.size(), rows_.size());
  is_recent_.pad(rows_.size(), 1);
}

RowIndex RecentRows::push(RowIndex row) {
  const Group group = rows_.groups()[row];
  lists_.push_back(group, row);
  return lists_.size(group) <= count_ ? kNoRow : pop(group);
}

RowIndex RecentRows::pop(Group group) {
  const RowIndex oldest = lists_.pop_front(group);
  is_recent_[oldest] = 0;
  return oldest;
}

std::optional<RecentRows::Kept> RecentRows::end_step(Time until) {
  if (!sweeps_.due(bytes(), until)) return std::nullopt;
  Kept kept{recent(), {}};
  rows_.retain(kept.rows);
  is_recent_.retain(kept.rows);
  kept.groups = drop_unused_groups(keys_, {&rows_, 1}, {});
  lists_.relist(keys_.size(), rows_.groups());
  next_to_lapse_ = 0;
  sweeps_.swept_open(bytes(), rows_.size());
  return kept;
}

Buffer<RowIndex> RecentRows::recent() const {
  return rows_where(rows_.size(), [&](RowIndex row) { return is_recent_[row] != 0; });
}

void RecentRows::restore(const SavedTable& table) {
  rows_.restore(table, keys_);
  is_recent_.pad(rows_.size(), 1);
  lists_.relist(keys_.size(), rows_.groups());
}

Time within_of(Arguments& arguments) {
  return arguments.length_option("within").value_or(kForever);
}

std::string describe_within(Time within, TimeKind kind) {
  return within == kForever ? "" : ", within " + describe_length(within, kind);
}

std::optional<Warning> warn_of_kept_keys(std::string_view function, bool has_key, Time within) {
  if (!has_key || within != kForever) return std::nullopt;
  return Warning{
      Warning::Kind::keeps_keys,
      fmt::format("`{}` remembers every key, so its state grows with each new one; "
                  "`within => d` forgets a key that has had no event for so long{}",
                  function, function == "latest" ? ", and so does WITHIN d on an ASOF JOIN" : "")};
}

}  // namespace whilst
