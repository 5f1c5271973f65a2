#pragma once

#include <map>
#include <optional>
#include <string>
#include <unordered_map>
#include <whilst/events.hpp>

#include "engine/data/batch.hpp"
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
  struct Start {
    EventId id;  ///< kWhole if the event was dropped as late.
    Time given;
    Time admitted;

    auto fields() { return std::tie(id, given, admitted); }
  };
  struct End {
    std::string key;
    Time end;
    Origin origin;

    auto fields() { return std::tie(key, end, origin.line, origin.text, origin.source); }
  };

  /// Equal for the two edges of an event: its id, or else `start` and its `values`.
  static std::string key(const EventBatch& events, Time start, std::span<const Column> values,
                         std::size_t row);
  static bool is_id(const std::string& key) { return key.front() == kIdMark; }

  void open(std::string key, Start start);
  /// Of several, one that was not dropped.
  std::optional<Start> find_open(const std::string& key) const;
  /// Forgets the one that `find_open` gives.
  void close(const std::string& key);

  /// Keeps an end edge whose start edge has not come, and must by the time the CTI is `deadline`.
  void park(End end, Time deadline);
  std::optional<End> take_parked(const std::string& key);
  std::optional<End> take_overdue(Time cti);

  void save(SavedState& state) const;
  void restore(const SavedState& state);

  std::size_t bytes() const { return bytes_; }

 private:
  static constexpr char kIdMark = '#';
  using Starts = std::unordered_multimap<std::string, Start>;
  using Ends = std::multimap<Time, End>;
  using EndsByKey = std::multimap<std::string, Ends::iterator>;

  End unpark(EndsByKey::iterator entry);

  Starts open_;
  Starts dropped_;
  Ends parked_;
  EndsByKey parked_by_key_;
  std::size_t bytes_ = 0;
};

}  // namespace whilst
