#include "engine/state/due_times.hpp"

namespace whilst {

void DueTimes::grow(std::size_t size) {
  if (levels_.empty()) {
    build({}, size);
  } else if (size > levels_[0].size()) {
    const std::size_t capacity = std::max(size, levels_[0].size() * 5 / 4);
    build(std::move(levels_[0]), capacity);
  }
}

void DueTimes::build(Buffer<Time> timers, std::size_t capacity) {
  levels_.clear();
  do {
    const std::size_t blocks = std::max<std::size_t>(1, (capacity + kFanOut - 1) / kFanOut);
    timers.pad(blocks * kFanOut, kForever);
    Buffer<Time> bounds(blocks);
    kernels::find_bounds(timers, bounds.data());
    levels_.push_back(std::exchange(timers, std::move(bounds)));
    capacity = blocks;
  } while (capacity > 1);
  levels_.push_back(std::move(timers));
}

void DueTimes::set_from(RowIndex first, std::span<const Time> times) {
  if (times.empty()) return;
  std::ranges::copy(times, &levels_[0][first]);
  std::size_t from = first;
  std::size_t last = first + times.size() - 1;
  for (std::size_t level = 0; level + 1 < levels_.size(); ++level) {
    from /= kFanOut;
    last /= kFanOut;
    kernels::find_bounds({&levels_[level][from * kFanOut], (last - from + 1) * kFanOut},
                         &levels_[level + 1][from]);
  }
}

Buffer<RowIndex> DueTimes::take_before(Time limit) {
  if (levels_.empty() || levels_.back()[0] >= limit) return {};
  return take(levels_.size() - 2, std::array<RowIndex, 1>{0}, limit);
}

/// It goes a whole level at a time, so that the blocks can be fetched ahead.
Buffer<RowIndex> DueTimes::take(std::size_t level, Rows blocks, Time limit) {
  Time* times = levels_[level].data();
  Time* bounds = levels_[level + 1].data();
  Buffer<RowIndex> due;
  due.commit(kernels::take_due(times, blocks, limit, bounds, due.prepare(blocks.size() * kFanOut)));
  if (level == 0) return due;
  Buffer<RowIndex> rows = take(level - 1, due, limit);
  for (const RowIndex entry : due)
    bounds[entry / kFanOut] = std::min(bounds[entry / kFanOut], times[entry]);
  return rows;
}

Time DueTimes::earliest() { return levels_.empty() ? kForever : mend(levels_.size() - 2, 0); }

Time DueTimes::mend(std::size_t level, std::size_t block) {
  const std::size_t first = block * kFanOut;
  const std::span times(&levels_[level][first], kFanOut);
  for (;;) {
    const auto least = std::ranges::min_element(times);
    const Time bound = *least;
    if (level == 0 || bound == kForever) return bound;
    *least = mend(level - 1, first + static_cast<std::size_t>(least - times.begin()));
    if (*least == bound) return bound;
  }
}

void DueTimes::retain(Rows rows) {
  if (levels_.empty()) return;
  // With some room to grow again.
  const std::size_t capacity = std::min(levels_[0].size(), rows.size() * 3 / 2);
  levels_[0].retain(rows);
  build(std::move(levels_[0]), capacity);
}

}  // namespace whilst
