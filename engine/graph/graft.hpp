#pragma once

#include "engine/graph/graph.hpp"

namespace whilst {

/// Works out how a new plan goes on from a running graph. It changes nothing.
class Graft {
 public:
  /// They must outlive it.
  Graft(const Graph& graph, const PlannedQuery& plan, const Reload& reload);

  /// The vertex that the node goes on with, in the graph or else in the filled one.
  std::optional<std::size_t> kept(std::size_t node) const { return kept_[node]; }
  std::optional<std::size_t> filled(std::size_t node) const { return filled_[node]; }
  bool is_new(std::size_t node) const { return !kept_[node] && !filled_[node]; }
  /// Of each node's stream, for a new reader.
  std::span<const WarmUp> warm_ups() const { return warm_ups_; }

  /// The number in the old plan of an input that goes on.
  std::optional<std::size_t> old_input(std::size_t input) const;
  /// The old output with an output node's name, as a position in the old plan.
  std::optional<std::size_t> namesake(std::size_t node) const;
  /// The old output whose subscriber an output node goes on with.
  std::optional<std::size_t> old_output(std::size_t node) const;
  /// The least CTI of the inputs that feed the node and have one. kAlways if there is none.
  Time inputs_reached(std::size_t node) const;

  std::vector<OutputChange> outputs() const;
  /// Throws QueryError if an output would lack events for good.
  void check() const;

 private:
  bool lacks_events(std::size_t output) const;
  bool is_lost(std::size_t old) const;
  const LiveInput* live_input(const PlanNode& node) const;
  Time start_of_new_input(const InputSpec& input) const;
  WarmUp warm_up_of_leaf(const PlanNode& node) const;
  WarmUp warm_up_of_kept(std::size_t node) const;
  void find_warm_ups();
  std::vector<std::size_t> feeders_of(std::size_t node) const;
  OutputChange change_of(std::size_t output) const;
  bool begins_to_lack_past(std::size_t node) const;
  std::set<std::string> kept_inputs_of(std::size_t node) const;
  std::vector<std::string> dropped_from(std::size_t old_output) const;

  const Graph& graph_;
  const PlannedQuery& old_;
  const PlannedQuery& plan_;
  const Reload& reload_;
  std::vector<std::optional<std::size_t>> kept_;
  std::vector<std::optional<std::size_t>> filled_;
  std::vector<WarmUp> warm_ups_;
};

}  // namespace whilst
