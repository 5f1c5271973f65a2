#include "engine/state/due_times.hpp"

namespace whilst {

void DueTimes::grow(std::size_t size) {
  if (levels_.empty()) {
    build({}, size);
  } else if (size > levels_[0].size()) {
    const std::size_t capacity = std::max(size, levels_[0].size() * 3 / 2);
    build(std::move(levels_[0]), capacity);
  }
}

void DueTimes::build(std::vector<Time> timers, std::size_t capacity) {
  levels_.clear();
  for (;;) {
    const std::size_t blocks = std::max<std::size_t>(1, (capacity + kFanOut - 1) / kFanOut);
    timers.resize(blocks * kFanOut, kForever);
    std::vector<Time> bounds(blocks);
    for (std::size_t block = 0; block < blocks; ++block) {
      bounds[block] = std::ranges::min(std::span(timers).subspan(block * kFanOut, kFanOut));
    }
    levels_.push_back(std::exchange(timers, std::move(bounds)));
    if (blocks == 1) return;
    capacity = blocks;
  }
}

Buffer<RowIndex> DueTimes::take_before(Time limit) {
  Buffer<RowIndex> due;
  if (!levels_.empty()) take(levels_.size() - 1, 0, limit, due);
  return due;
}

Time DueTimes::take(std::size_t level, std::size_t block, Time limit, Buffer<RowIndex>& due) {
  const std::size_t first = block * kFanOut;
  Time* times = &levels_[level][first];
  Time least = kForever;
  if (level > 0) {
    for (std::size_t i = 0; i < kFanOut; ++i) {
      if (times[i] < limit) times[i] = take(level - 1, first + i, limit, due);
      least = std::min(least, times[i]);
    }
    return least;
  }
  RowIndex* rows = due.prepare(kFanOut);
  std::size_t count = 0;
  for (std::size_t i = 0; i < kFanOut; ++i) {
    // Arithmetic in place of a branch, which would be mispredicted half the time.
    const auto is_due = static_cast<Time>(times[i] < limit);
    rows[count] = static_cast<RowIndex>(first + i);
    count += static_cast<std::size_t>(is_due);
    times[i] ^= (times[i] ^ kForever) & -is_due;
    least = std::min(least, times[i]);
  }
  due.commit(count);
  return least;
}

Time DueTimes::earliest() { return levels_.empty() ? kForever : mend(levels_.size() - 1, 0); }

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
  std::vector<Time> kept(rows.size());
  std::ranges::transform(rows, kept.begin(), [&](RowIndex row) { return levels_[0][row]; });
  build(std::move(kept), rows.size());
}

}  // namespace whilst
