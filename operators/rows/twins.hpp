#pragma once

#include <map>
#include <unordered_map>
#include <vector>

#include "engine/data/batch.hpp"
#include "engine/state/saved_state.hpp"

namespace whilst {

/// Twins are events that agree in their start and in all that orders equal starts. Only their ends
/// can tell them apart, so this hands out those ends in order: the first twin gets the earliest.
/// Their order then does not depend on how they arrived, and none waits for its end.
class Twins {
 public:
  /// The ids that it makes are in `lane`.
  Twins(std::vector<std::size_t> columns, std::size_t lane)
      : columns_(std::move(columns)), last_id_(EventId{lane} << kLaneShift) {}

  /// Twins must be next to each other, and in one batch.
  Batch admit(Batch batch);
  /// Given all the closes up to `until`, returns those of twins.
  Closes close(const Closes& closes, Time until);
  void save(SavedState& state) const { state.put("twins", last_id_, sets_, open_, ends_); }
  void restore(const SavedState& state) { state.get("twins", last_id_, sets_, open_, ends_); }

  std::size_t bytes() const {
    return (sets_.size() + open_.size() + ends_.size()) * kBytesPerEntry;
  }

 private:
  static constexpr std::size_t kBytesPerEntry = 48;

  /// Twins of which some were open. They leave as open events, and are known by the first's id.
  struct Set {
    EventId next_to_close;
    std::size_t yet_to_end;

    auto fields() { return std::tie(next_to_close, yet_to_end); }
  };

  bool are_twins(const Batch& batch, std::size_t a, std::size_t b) const;
  void order(std::span<Time> ends, std::span<EventId> ids);

  std::vector<std::size_t> columns_;
  EventId last_id_;
  std::unordered_map<EventId, Set> sets_;
  std::unordered_multimap<EventId, EventId> open_;  // Sets, by the ids that their twins came with.
  std::multimap<Time, EventId> ends_;               // Sets, by the ends that are known.
};

}  // namespace whilst
