#pragma once

#include <tuple>
#include <vector>

#include "engine/exec/edge_keys.hpp"
#include "engine/state/row_log.hpp"

namespace whilst {

struct StartEdge {
  EventId id;  ///< kWhole if the event was dropped as late.
  Time given;
  Time admitted;

  auto fields() { return std::tie(id, given, admitted); }
};

/// The start edges that wait for their ends, by key. It is a chained hash table that only appends,
/// so that an edge costs no allocation.
class StartEdges {
 public:
  /// What points at an edge. It is valid until the table changes.
  using Link = RowIndex*;

  StartEdges() { rebuild(); }

  bool empty() const { return open_ == 0; }
  std::size_t bytes() const { return entries_.bytes() + keys_.bytes() + chains_.bytes(); }

  void add(EdgeKey key, StartEdge edge) {
    if (entries_.size() == room_) rebuild();
    append(key, edge);
  }

  /// Of several, the latest. Null if there is none.
  Link find(EdgeKey key) {
    for (Link link = &chain_of(key.hash); *link != kNoRow; link = &entries_[*link].next) {
      const Entry& entry = entries_[*link];
      if (entry.hash == key.hash && key_of(entry) == key.bytes) return link;
    }
    return nullptr;
  }
  StartEdge at(const RowIndex* link) const { return entries_[*link].edge; }
  void remove(Link link) {
    Entry& entry = entries_[*link];
    *link = std::exchange(entry.next, kRemoved);
    if (--open_ < least_open_) rebuild();
  }

  /// In the order in which they came.
  void list(std::vector<std::pair<std::string_view, StartEdge>>& all) const;

 private:
  static constexpr RowIndex kRemoved = kNoRow - 1;

  struct Entry {
    std::uint64_t hash;
    StartEdge edge;
    std::size_t key_offset;
    std::uint32_t key_size;
    RowIndex next;
  };

  RowIndex& chain_of(std::uint64_t hash) { return chains_[hash & (chains_.size() - 1)]; }
  std::string_view key_of(const Entry& entry) const {
    return {keys_.data() + entry.key_offset, entry.key_size};
  }
  void append(EdgeKey key, StartEdge edge) {
    const RowIndex next = std::exchange(chain_of(key.hash), static_cast<RowIndex>(entries_.size()));
    *entries_.extend(1) = {key.hash, edge, keys_.size(),
                           static_cast<std::uint32_t>(key.bytes.size()), next};
    keys_.append(key.bytes);
    ++open_;
  }
  void rebuild();

  Buffer<Entry> entries_;
  Buffer<char> keys_;
  Buffer<RowIndex> chains_;  // The latest entry of each.
  std::size_t open_ = 0;
  // Beyond these two, the entries that were removed are swept out.
  std::size_t room_ = 0;
  std::size_t least_open_ = 0;
};

}  // namespace whilst
