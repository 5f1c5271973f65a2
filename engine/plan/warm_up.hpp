#pragma once

#include "engine/plan/planner.hpp"

namespace whilst {

/// How a stream falls short, because its operators have not seen all of the past. A time is kAlways
/// where it does not, and kForever where that never ends.
struct WarmUp {
  /// Before this it may lack events, or count too few.
  Time lacks_until = kAlways;
  /// Before this it may have events that tell of an absence where there was none.
  Time errs_until = kAlways;
  /// An event that starts before this may really have started at another time.
  Time cuts_until = kAlways;
  /// It looks back without bound, and has seen nothing before this.
  Time history_from = kAlways;

  Time until() const { return std::max(lacks_until, errs_until); }
  auto fields() { return std::tie(lacks_until, errs_until, cuts_until, history_from); }
};

/// Whether the node merely puts its inputs together. A gate at each port then stops their errors,
/// and leaves the other inputs alone.
bool has_gates(const PlannedNode& planned);

/// That of a new operator, given those of the nodes before it.
WarmUp warm_up_of(std::span<const PlannedNode> nodes, std::size_t position,
                  std::span<const WarmUp> earlier);

/// That of each node, if all begin with nothing, and their inputs fall short in such ways.
std::vector<WarmUp> warm_ups_from(std::span<const PlannedNode> nodes,
                                  const std::function<WarmUp(const PlanNode& input)>& of_input);
/// The same, if they are given what a recording has from that time on.
std::vector<WarmUp> warm_ups_of_fill(std::span<const PlannedNode> nodes, Time from);

/// The earliest instant of any input that can bear on the node's results at `time`.
Time looks_back_to(const NodePtr& node, Time time);

}  // namespace whilst
