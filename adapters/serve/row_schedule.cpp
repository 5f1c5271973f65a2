#include "adapters/serve/row_schedule.hpp"

namespace whilst::serve {

void RowSchedule::replace(Listing listing, Time now) {
  advance(now);
  for (auto listed = entries_.begin(); listed != entries_.end();) {
    auto& [key, entry] = *listed;
    if (listing.erase(key) > 0) {
      ++listed;
      continue;
    }
    due_.erase({entry.stage == Stage::open ? entry.row.end : entry.row.start, &entry});
    if (entry.stage == Stage::open) producer_.end_edge(entry.row.start, now_, entry.row.values);
    listed = entries_.erase(listed);
  }
  for (auto& [key, row] : listing) {
    row.start = std::max(row.start, now_);
    const Stage stage = row.start < row.end ? Stage::coming : Stage::over;
    Entry& entry = entries_[key] = {std::move(row), stage};
    if (stage == Stage::coming) due_.emplace(entry.row.start, &entry);
  }
}

void RowSchedule::advance(Time now) {
  if (now <= now_) return;
  now_ = now;
  while (!due_.empty() && due_.begin()->first < now) {
    Entry& entry = *due_.extract(due_.begin()).value().second;
    const auto& [start, end, values] = entry.row;
    if (entry.stage == Stage::open) {
      producer_.end_edge(start, end, values);
      entry.stage = Stage::over;
    } else {
      producer_.start_edge(start, values);
      entry.stage = Stage::open;
      due_.emplace(end, &entry);
    }
  }
  producer_.cti(now);
}

}  // namespace whilst::serve
