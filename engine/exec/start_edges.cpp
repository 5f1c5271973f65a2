#include "engine/exec/start_edges.hpp"

#include <bit>

namespace whilst {

void StartEdges::rebuild() {
  constexpr std::size_t kFew = 16;
  constexpr std::size_t kCached = 4096;
  if (open_ >= kRemoved / 4) throw RunError("an input holds over a billion open events");
  const Buffer<Entry> entries = std::move(entries_);
  const Buffer<char> keys = std::move(keys_);
  // While it is small, the time for sweeps and collisions matters more than the memory.
  const std::size_t spare = kFew + open_ / 2 + std::min(4 * open_, kCached);
  room_ = open_ + spare;
  least_open_ = open_ / 4;
  open_ = 0;
  chains_ = Buffer<RowIndex>(std::bit_ceil(room_), kNoRow);
  entries_.prepare(room_);
  for (const RowIndex row :
       rows_where(entries.size(), [&](RowIndex i) { return entries[i].next != kRemoved; })) {
    const Entry& entry = entries[row];
    append({{keys.data() + entry.key_offset, entry.key_size}, entry.hash}, entry.edge);
  }
}

void StartEdges::list(std::vector<std::pair<std::string_view, StartEdge>>& all) const {
  for (const Entry& entry : entries_) {
    if (entry.next != kRemoved) all.emplace_back(key_of(entry), entry.edge);
  }
}

}  // namespace whilst
