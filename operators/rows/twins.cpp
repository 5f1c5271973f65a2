#include "operators/rows/twins.hpp"

#include <algorithm>

#include "engine/data/order.hpp"

namespace whilst {

bool Twins::are_twins(const Batch& batch, std::size_t a, std::size_t b) const {
  return batch.starts[a] == batch.starts[b] && std::ranges::all_of(columns_, [&](std::size_t at) {
           return compare_values(batch.columns[at], a, batch.columns[at], b) == 0;
         });
}

Batch Twins::admit(Batch batch) {
  std::vector<Time> ends;
  std::vector<EventId> ids;
  for (std::size_t first = 0, last = 1; first < batch.size(); first = last++) {
    while (last < batch.size() && are_twins(batch, first, last)) ++last;
    if (last - first == 1) continue;
    if (ends.empty()) {
      ends.assign(batch.ends.begin(), batch.ends.end());
      ids.assign(batch.ids.begin(), batch.ids.end());
      ids.resize(batch.size(), kWhole);
    }
    order(std::span(ends).subspan(first, last - first),
          std::span(ids).subspan(first, last - first));
  }
  if (ends.empty()) return batch;
  batch.ends = std::move(ends);
  if (!batch.ids.empty()) batch.ids = std::move(ids);
  return batch;
}

void Twins::order(std::span<Time> ends, std::span<EventId> ids) {
  if (std::ranges::count(ids, kWhole) == std::ssize(ids)) {
    std::ranges::sort(ends);
    return;
  }
  const EventId first = last_id_ + 1;
  Set& set = sets_[first] = {first, 0};
  for (std::size_t i = 0; i < ids.size(); ++i) {
    if (ids[i] != kWhole) open_.emplace(ids[i], first);
    if (ends[i] != kForever) ends_.emplace(ends[i], first);
    set.yet_to_end += static_cast<std::size_t>(ids[i] != kWhole || ends[i] != kForever);
    ids[i] = ++last_id_;
    ends[i] = kForever;
  }
}

Closes Twins::close(const Closes& closes, Time until) {
  for (std::size_t i = 0; i < closes.size() && !open_.empty(); ++i) {
    while (const auto twin = open_.extract(closes.ids[i]))
      ends_.emplace(closes.ends[i], twin.mapped());
  }
  ClosesBuilder closed;
  for (; !ends_.empty() && ends_.begin()->first <= until; ends_.erase(ends_.begin())) {
    const auto [end, first] = *ends_.begin();
    Set& set = sets_.at(first);
    closed.add(set.next_to_close++, end);
    if (--set.yet_to_end == 0) sets_.erase(first);
  }
  return closed.take();
}

}  // namespace whilst
