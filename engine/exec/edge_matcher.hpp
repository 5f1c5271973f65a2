#pragma once

#include <map>
#include <optional>
#include <string>

#include "engine/exec/start_edges.hpp"
#include "engine/state/saved_state.hpp"

namespace whilst {

/// Where a record came from, kept for as long as it might yet be rejected.
struct Origin {
  std::int64_t line = 0;
  std::string text;
  std::string source{};
};

/// Pairs an input's start and end edges, whichever comes first.
class EdgeMatcher {
 public:
  struct End {
    std::string key;
    Time end;
    Origin origin;

    auto fields() { return std::tie(key, end, origin.line, origin.text, origin.source); }
  };

  /// It is valid until the next `open` or `close`.
  struct Found {
    StartEdges* table;
    StartEdges::Link link;

    explicit operator bool() const { return link != nullptr; }
    StartEdge edge() const { return table->at(link); }
    void close() const { table->remove(link); }
  };

  void open(EdgeKey key, StartEdge edge) { (edge.id == kWhole ? dropped_ : open_).add(key, edge); }
  /// Of several, the latest that was not dropped.
  Found find_open(EdgeKey key) {
    const Found found{&open_, open_.find(key)};
    return found || dropped_.empty() ? found : Found{&dropped_, dropped_.find(key)};
  }

  /// Those that were not dropped. Their keys are valid until the next `open` or `close`.
  std::vector<std::pair<std::string_view, StartEdge>> list_open() const;
  /// Gives each of those that has no `$id` the key that `write_key` appends.
  void rekey(const std::function<void(const StartEdge&, Buffer<char>&)>& write_key);

  /// Keeps an end edge whose start edge has not come, and must by the time the CTI is `deadline`.
  void park(End end, Time deadline);
  bool any_parked() const { return !parked_.empty(); }
  std::optional<End> take_parked(std::string_view key);
  std::optional<End> take_overdue(Time cti);

  void save(SavedState& state) const;
  void restore(const SavedState& state);

  std::size_t bytes() const { return open_.bytes() + dropped_.bytes() + parked_bytes_; }

 private:
  using Ends = std::multimap<Time, End>;
  using EndsByKey = std::multimap<std::string, Ends::iterator, std::less<>>;

  End unpark(EndsByKey::iterator entry);

  StartEdges open_;
  StartEdges dropped_;
  Ends parked_;
  EndsByKey parked_by_key_;
  std::size_t parked_bytes_ = 0;
};

}  // namespace whilst
