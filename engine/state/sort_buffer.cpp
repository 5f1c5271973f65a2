#include "engine/state/sort_buffer.hpp"

#include <algorithm>

#include "engine/data/order.hpp"
#include "engine/vector/kernels.hpp"

namespace whilst {
namespace {

BatchBuilder join(std::span<const Batch> batches) {
  BatchBuilder joined;
  for (const Batch& batch : batches) joined.append(batch);
  return joined;
}

}  // namespace

void SortBuffer::add(const Batch& batch) {
  if (batch.empty()) return;
  // A small last run would be merged with these, and joining it now saves copying them again.
  if (arrivals_.size() == 0 && !runs_.empty() && runs_.back().rows.size() <= 2 * batch.size()) {
    arrivals_.append(runs_.back().rows);
    earliest_arrival_ = runs_.back().rows.starts[0];
    runs_.pop_back();
  }
  arrivals_.append(batch);
  earliest_arrival_ = std::min(earliest_arrival_, kernels::extent(batch.starts).least);
}

SortBuffer::Run SortBuffer::sorted_run(const BatchBuilder& rows) {
  return {sort_by_start(rows.share()), rows.size(), rows.bytes()};
}

void SortBuffer::sort_arrivals_before(Time limit) {
  if (earliest_arrival_ >= limit) return;
  earliest_arrival_ = kForever;
  BatchBuilder rows = std::move(arrivals_);
  arrivals_ = {};

  std::vector<Batch> merged = {rows.share()};
  for (std::size_t size = rows.size(); !runs_.empty() && runs_.back().rows.size() <= 2 * size;) {
    size += runs_.back().rows.size();
    merged.insert(merged.begin(), std::move(runs_.back().rows));
    runs_.pop_back();
  }
  if (merged.size() > 1) rows = join(merged);
  merged.clear();
  runs_.push_back(sorted_run(rows));
}

Time SortBuffer::limit_for(std::size_t rows, Time limit) {
  sort_arrivals_before(limit);
  for (const Run& run : runs_) {
    const Array<Time>& starts = run.rows.starts;
    if (starts.size() > rows) limit = std::min(limit, std::max(starts[rows], starts[0] + 1));
  }
  return limit;
}

Batch SortBuffer::take_before(Time limit) {
  sort_arrivals_before(limit);
  std::vector<Batch> taken;
  for (Run& run : runs_) {
    const std::size_t count = count_before(run.rows.starts, limit);
    if (count == 0) continue;
    taken.push_back(run.rows.slice(0, count));
    run.rows = run.rows.slice(count, run.rows.size() - count);
    // A slice pins the whole run, so a small remainder moves out.
    if (!run.rows.empty() && run.rows.size() < run.first_size / 8) {
      run = sorted_run(join({&run.rows, 1}));
    }
  }
  std::erase_if(runs_, [](const Run& run) { return run.rows.empty(); });
  if (taken.empty()) return {};
  if (taken.size() == 1) return taken.front();
  return sort_by_start(join(taken).share());
}

Batch SortBuffer::held() const {
  BatchBuilder all;
  for (const Run& run : runs_) all.append(run.rows);
  if (arrivals_.size() > 0) all.append(arrivals_.share());
  return all.share();
}

std::size_t SortBuffer::size() const {
  std::size_t total = arrivals_.size();
  for (const Run& run : runs_) total += run.rows.size();
  return total;
}

std::size_t SortBuffer::bytes() const {
  std::size_t total = arrivals_.bytes();
  for (const Run& run : runs_) total += run.bytes;
  return total;
}

}  // namespace whilst
