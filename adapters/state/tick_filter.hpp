#pragma once

#include <set>

#include "engine/runtime/entry.hpp"

namespace whilst::serve {

/// Keeps the readings of the clock that changed nothing out of the log and the recording. Of a run
/// of them only the last for each input is stored, which leaves a replay in the same state.
class TickFilter {
 public:
  /// Whether the entry does no more than move time.
  static bool is_tick(const Entry& entry);

  /// For one that has had no effect. False if it has to be stored all the same.
  bool put_off(const Entry& tick);
  /// Those that must be stored before any other entry is.
  std::vector<Entry> take() { return std::exchange(waiting_, {}); }
  /// When the earliest that is left out since then was read. kForever if there is none.
  Time waiting_since() const { return waiting_.empty() ? kForever : since_; }
  /// For when a run begins, or the inputs are numbered anew.
  void reset() { seen_.clear(); }

 private:
  using Key = std::tuple<std::size_t, std::size_t, ProducerId>;

  static Key key_of(const Entry& tick) { return {tick.body.index(), tick.input, tick.producer}; }

  std::vector<Entry> waiting_;
  Time since_ = kForever;
  std::set<Key> seen_;
};

}  // namespace whilst::serve
