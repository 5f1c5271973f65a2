#pragma once

#include "engine/state/saved_state.hpp"

namespace whilst {

/// Gives ids to the events that an operator opens. No two of its partitions give the same, however
/// many there were before a checkpoint: an id's remainder by their number says whose it is.
class IdSource {
 public:
  explicit IdSource(Partition partition) : partition_(partition), last_(partition.index) {}

  EventId next() { return last_ += partition_.count; }

  void save(const std::string& name, SavedState& state) const { state.put_greatest(name, last_); }
  void restore(const std::string& name, const SavedState& state) {
    state.get(name, last_);
    last_ += (partition_.index + partition_.count - last_ % partition_.count) % partition_.count;
  }

 private:
  Partition partition_;
  EventId last_;
};

}  // namespace whilst
