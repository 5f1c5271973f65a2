#include "engine/plan/warm_up.hpp"

#include <numeric>
#include <ranges>

#include "engine/plan/input_node.hpp"

namespace whilst {
namespace {

/// The test holds from some instant on. The search begins at `near`.
Time first_instant_where(Time near, const std::function<bool(Time)>& holds) {
  Time low = near;
  Time high = near;
  for (Time step = 1; high != kForever && !holds(high); step = add_clamped(step, step))
    high = add_clamped(low = high, step);
  for (Time step = 1; low != kAlways && holds(low); step = add_clamped(step, step))
    low = add_clamped(high = low, -step);
  for (Time middle = std::midpoint(low, high); middle != low; middle = std::midpoint(low, high))
    (holds(middle) ? high : low) = middle;
  return high;
}

/// The earliest instant of the input that can bear on the node's results at `time`.
Time first_reached(const PlanNode& node, Port port, Time time) {
  const Time within = node.lookback().within;
  return std::max(node.reach(port, Span::at(time)).first,
                  within == kForever ? kAlways : add_clamped(time, -within));
}

bool is_unbounded(const PlanNode& node, Port port) {
  return first_reached(node, port, 0) == kAlways;
}

/// From when the node's results depend only on what the input has from `time` on.
Time carried(const PlanNode& node, Port port, Time time) {
  if (time == kAlways || time == kForever || is_unbounded(node, port)) return time;
  const auto is_clear = [&](Time at) { return first_reached(node, port, at) >= time; };
  return std::min(first_instant_where(time, is_clear), kForever - 1);
}

WarmUp through_port(const PlanNode& node, Port port, const Properties& given, WarmUp input) {
  WarmUp own{carried(node, port, input.lacks_until), carried(node, port, input.errs_until),
             carried(node, port, input.cuts_until), input.history_from};
  // An event that is live has its start with it, however long ago that was.
  if (node.lookback().held_for > 0) own.lacks_until = std::max(input.lacks_until, own.cuts_until);
  if (is_unbounded(node, port)) own.history_from = std::max(own.history_from, input.until());
  if (node.lookback().reads_starts) own.history_from = std::max(own.history_from, input.cuts_until);
  // An end that is counted from a wrong start is wrong too.
  if (node.row_work() == RowWork::sets_ends && input.cuts_until > input.until())
    own.errs_until = std::max(own.errs_until, own.cuts_until);
  const bool reacts = node.reacts_to_absence(port, given);
  if (reacts && port == 0) own.lacks_until = own.errs_until = own.until();
  if (reacts && port > 0) std::swap(own.lacks_until, own.errs_until);
  if (reacts || node.lookback().kind == Lookback::Kind::merges)
    own.cuts_until = std::max(own.cuts_until, own.until());
  return own;
}

WarmUp through_gate(WarmUp input) {
  // What it cuts starts just as it opens.
  const Time cuts_until = input.errs_until == kAlways ? kAlways : add_clamped(input.errs_until, 1);
  return {input.until(), kAlways, std::max(input.cuts_until, cuts_until), input.history_from};
}

}  // namespace

bool has_gates(const PlannedNode& planned) {
  return planned.inputs.size() > 1 && !planned.node->waits_for_ctis();
}

WarmUp warm_up_of(std::span<const PlannedNode> nodes, std::size_t position,
                  std::span<const WarmUp> earlier) {
  const PlannedNode& planned = nodes[position];
  const bool is_branch = planned.node->branch().has_value();
  const PlanNode& node = is_branch ? *planned.node->stands_for()[0] : *planned.node;
  const std::vector<std::size_t>& inputs = (is_branch ? nodes[planned.inputs[0]] : planned).inputs;
  WarmUp all;
  for (Port port = 0; port < inputs.size(); ++port) {
    const WarmUp& input = earlier[inputs[port]];
    const WarmUp own = has_gates(planned)
                           ? through_gate(input)
                           : through_port(node, port, nodes[inputs[port]].gives, input);
    for (const auto time :
         {&WarmUp::lacks_until, &WarmUp::errs_until, &WarmUp::cuts_until, &WarmUp::history_from})
      all.*time = std::max(all.*time, own.*time);
  }
  return all;
}

std::vector<WarmUp> warm_ups_from(std::span<const PlannedNode> nodes,
                                  const std::function<WarmUp(const PlanNode& input)>& of_input) {
  std::vector<WarmUp> all;
  for (const PlannedNode& planned : nodes) {
    all.push_back(planned.inputs.empty() ? of_input(*planned.node)
                                         : warm_up_of(nodes, all.size(), all));
  }
  return all;
}

std::vector<WarmUp> warm_ups_of_fill(std::span<const PlannedNode> nodes, Time from) {
  return warm_ups_from(nodes, [=](const PlanNode& node) {
    const auto* input = node.as<InputNode>();
    if (node.time_kind() == TimeKind::timeless || input == nullptr) return WarmUp();
    // `observed()` and the rows of a list begin where the reading does.
    return WarmUp{.lacks_until = from,
                  .cuts_until = input->spec().is_held_to_clock() ? kAlways : from};
  });
}

Time looks_back_to(const NodePtr& node, Time time) {
  std::unordered_map<const PlanNode*, Time> needed{{node.get(), time}};
  Time earliest = time;
  const std::vector<NodePtr> nodes = in_order({node});
  for (const NodePtr& next : std::views::reverse(nodes)) {
    const Time own = needed.at(next.get());
    if (next->inputs().empty() && next->time_kind() != TimeKind::timeless)
      earliest = std::min(earliest, own);
    for (Port port = 0; port < next->inputs().size(); ++port) {
      const Time first = own == kAlways ? own : first_reached(*next, port, own);
      Time& known = needed.try_emplace(next->inputs()[port].get(), first).first->second;
      known = std::min(known, first);
    }
  }
  return earliest;
}

}  // namespace whilst
