#include "adapters/serve/row_schedule.hpp"

namespace whilst::serve {

void RowSchedule::replace(Listing listing, Time now) {
  advance(now);
  std::map<std::string, Entry> gone = std::exchange(entries_, {});
  for (ListedRow& row : listing) {
    if (!entries_.insert(gone.extract(row.key)).inserted) add(std::move(row));
  }
  for (const auto& [key, entry] : gone) {
    due_.erase(entry.due);
    if (entry.stage == Stage::open) producer_.end_edge(entry.row.start, now_, entry.row.values);
  }
}

void RowSchedule::add(ListedRow row) {
  row.start = std::max(row.start, now_);
  const Stage stage = row.start < row.end ? Stage::coming : Stage::over;
  const Due due(row.start, ++rows_seen_);
  Entry& entry = entries_[std::exchange(row.key, {})];
  entry = {std::move(row), stage, due};
  if (stage == Stage::coming) due_.emplace(due, &entry);
}

void RowSchedule::advance(Time now) {
  if (now <= now_) return;
  now_ = now;
  while (!due_.empty() && due_.begin()->first.first < now) {
    Entry& entry = *due_.extract(due_.begin()).mapped();
    const ListedRow& row = entry.row;
    if (entry.stage == Stage::open) {
      producer_.end_edge(row.start, row.end, row.values);
      entry.stage = Stage::over;
    } else {
      producer_.start_edge(row.start, row.values);
      entry.stage = Stage::open;
      entry.due.first = row.end;
      due_.emplace(entry.due, &entry);
    }
  }
  producer_.cti(now);
}

}  // namespace whilst::serve
