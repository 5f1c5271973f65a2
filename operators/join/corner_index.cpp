#include "operators/join/corner_index.hpp"

#include <algorithm>
#include <bit>
#include <functional>

namespace whilst {
namespace {

constexpr std::size_t kEntriesInBlock = 16;

std::int64_t x_of(const CornerIndex::Entry& entry) { return entry.point.x; }

}  // namespace

CornerIndex::Run::Run(std::vector<Entry> sorted) : entries(std::move(sorted)) {
  const std::size_t leaves = std::bit_ceil(entries.size() / kEntriesInBlock + 1);
  least_y.assign(2 * leaves, INT64_MAX);
  for (std::size_t i = 0; i < entries.size(); ++i) {
    std::int64_t& least = least_y[leaves + i / kEntriesInBlock];
    least = std::min(least, entries[i].point.y);
  }
  for (std::size_t node = leaves - 1; node > 0; --node)
    least_y[node] = std::min(least_y[2 * node], least_y[2 * node + 1]);
}

void CornerIndex::add(std::vector<Entry> entries, const Liveness& is_live) {
  constexpr std::size_t kGrowth = 4;
  std::ranges::stable_sort(entries, {}, x_of);
  for (; !runs_.empty() && runs_.back().entries.size() < kGrowth * entries.size();
       runs_.pop_back()) {
    std::vector<Entry>& older = runs_.back().entries;
    std::erase_if(older, std::not_fn(is_live));
    std::vector<Entry> merged(older.size() + entries.size());
    std::ranges::merge(older, entries, merged.begin(), {}, x_of, x_of);
    entries = std::move(merged);
  }
  runs_.emplace_back(std::move(entries));
}

/// It takes the rows that have ended out of the tree as it goes.
struct CornerIndex::Search {
  /// The node stands for `count` entries from `first` on.
  void visit(std::size_t node, std::size_t first, std::size_t count) const {
    if (run.least_y[node] > corner.y || first >= run.entries.size() ||
        run.entries[first].point.x > corner.x)
      return;
    if (count == kEntriesInBlock) {
      run.least_y[node] = scan(first, std::min(count, run.entries.size() - first));
      return;
    }
    visit(2 * node, first, count / 2);
    visit(2 * node + 1, first + count / 2, count / 2);
    run.least_y[node] = std::min(run.least_y[2 * node], run.least_y[2 * node + 1]);
  }

  std::int64_t scan(std::size_t first, std::size_t count) const {
    std::int64_t least = INT64_MAX;
    for (const Entry& entry : std::span(run.entries).subspan(first, count)) {
      const bool is_within = entry.point.x <= corner.x && entry.point.y <= corner.y;
      if (is_within && !is_live(entry)) continue;
      if (is_within) found.push_back(entry.row + tag);
      least = std::min(least, entry.point.y);
    }
    return least;
  }

  Run& run;
  Point corner;
  const Liveness& is_live;
  RowIndex tag;
  Buffer<RowIndex>& found;
};

void CornerIndex::find(Point corner, const Liveness& is_live, RowIndex tag,
                       Buffer<RowIndex>& found) {
  for (Run& run : runs_)
    Search{run, corner, is_live, tag, found}.visit(1, 0, run.least_y.size() / 2 * kEntriesInBlock);
}

}  // namespace whilst
