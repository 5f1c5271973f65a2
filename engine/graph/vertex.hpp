#pragma once

#include <deque>

#include "engine/exec/gate.hpp"
#include "engine/exec/live_events.hpp"
#include "engine/graph/fragment.hpp"
#include "engine/plan/warm_up.hpp"

namespace whilst {

class Graph;

/// One node's operator in a running graph. It stays where it is in memory, while a reload may give
/// it another number, or move it to another graph.
struct Vertex {
  Vertex(PlannedNode node, Output output) : made_for(std::move(node)), out(std::move(output)) {}

  /// The operator may refer to these two.
  PlannedNode made_for;
  FragmentPlan fragment{};
  std::unique_ptr<Operator> op;
  Output out;

  Graph* graph = nullptr;
  /// For an input's reading: the number of that.
  std::size_t input = SIZE_MAX;
  /// The most operators with state on any path from an input up to here.
  std::size_t depth = 0;
  /// Whether an input that feeds it skips bad records.
  bool skips_bad_rows = false;
  /// Whether a live input that feeds it may never send a CTI.
  bool lacks_ctis = false;
  /// Whether many results wait at it or after it, for some other stream to catch up.
  bool is_backed_up = false;
  /// Whether all the outputs that it feeds are suspended.
  bool is_dropped = false;
  /// What it held when the graph last had a quarter of its memory to spare.
  std::size_t held_with_room = 0;

  // Only in a run that can be reloaded.

  /// It has none if its events are easily computed again from its input's.
  std::optional<LiveEvents> live;
  /// By port, if the node `has_gates`.
  std::deque<GatedPort> gates;
  WarmUp warm_up;

  /// Gives it `live` and `gates`.
  void prepare_for_reloads();
  /// What its inputs send to.
  Operator& entry(Port port) { return gates.empty() ? *op : gates[port]; }
  std::size_t bytes() const { return op->state_bytes() + out.queued_bytes(); }

  SavedState save() const;
  /// All but `out`.
  void restore(SavedState state);
};

}  // namespace whilst
