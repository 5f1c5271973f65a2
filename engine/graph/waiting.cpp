// Which inputs hold a graph up.

#include <algorithm>
#include <ranges>

#include "engine/graph/graph.hpp"
#include "engine/plan/output_node.hpp"

namespace whilst {

/// If the vertex is marked, this marks what its CTI waits for: the least of its inputs.
void Graph::mark_awaited_by(std::size_t vertex, std::vector<bool>& marked) const {
  if (!marked[vertex]) return;
  Time least = kForever - 1;
  const std::vector<std::size_t>& inputs = plan_->nodes[vertex].inputs;
  for (const std::size_t input : inputs) least = std::min(least, vertices_[input]->out.cti());
  for (const std::size_t input : inputs) {
    if (vertices_[input]->out.cti() <= least) marked[input] = true;
  }
}

void Graph::mark_awaited(std::vector<bool>& marked) const {
  for (std::size_t i = vertices_.size(); i-- > 0;) mark_awaited_by(i, marked);
}

/// For each vertex, whether more than `bytes` wait at one of its ports. Empty if that is so of
/// none.
std::vector<bool> Graph::jammed_by(std::size_t bytes) const {
  std::vector<bool> jammed;
  for (std::size_t i = 0; i < vertices_.size(); ++i) {
    for (Port port = 0; port < plan_->nodes[i].inputs.size(); ++port) {
      if (vertices_[i]->op->queued_bytes(port) <= bytes) continue;
      jammed.resize(vertices_.size());
      jammed[i] = true;
    }
  }
  return jammed;
}

std::vector<bool> Graph::awaited_by_backed_up() const {
  std::vector<bool> awaited = jammed_by(most_queued());
  awaited.resize(vertices_.size());
  mark_awaited(awaited);
  return awaited;
}

std::vector<bool> Graph::inputs_ahead_by(std::size_t bytes) const {
  std::vector<bool> jammed = jammed_by(bytes);
  if (jammed.empty()) return {};
  std::vector<bool> awaited = jammed;
  mark_awaited(awaited);
  for (std::size_t i = vertices_.size(); i-- > 0;) {
    for (const std::size_t input : plan_->nodes[i].inputs)
      jammed[input] = jammed[input] || jammed[i];
  }
  std::vector<bool> ahead;
  for (const GraphInput& input : inputs_)
    ahead.push_back(input.is_among(jammed) && !input.is_among(awaited));
  return ahead;
}

void Graph::update(const Sink& sink, std::span<const std::size_t> bytes, OutputStats& stats) const {
  const PlannedNode& planned = plan_->nodes[sink.vertex];
  const Output& stream = vertices_[planned.inputs.front()]->out;
  if (stats.name.empty()) stats.name = planned.node->as<OutputNode>()->name();
  stats.events = stream.events_sent();
  stats.cti = stream.cti();
  stats.open = sink.egress->open_count();
  stats.suspended = sink.suspended;
  const WarmUp& warm_up = vertices_[sink.vertex]->warm_up;
  stats.warming_until = warm_up.until() > stats.cti ? warm_up.until() : kAlways;
  stats.history_from = warm_up.history_from;
  stats.state_bytes = 0;
  stats.waiting_for.clear();
  if (!sink.suspended.empty()) return;

  // An output of filters and unions alone waits for nothing.
  std::vector<bool> awaited(vertices_.size());
  awaited[sink.vertex] = sink.egress->is_waiting();
  for (const std::size_t i : sink.feeders) {
    stats.state_bytes += bytes[i];
    if (plan_->nodes[i].node->waits_for_ctis()) awaited[sink.vertex] = true;
  }
  for (const std::size_t i : std::views::reverse(sink.feeders)) mark_awaited_by(i, awaited);
  for (std::size_t input = 0; input < plan_->inputs.size(); ++input) {
    if (inputs_[input].is_among(awaited)) stats.waiting_for.push_back(plan_->inputs[input].name);
  }
}

}  // namespace whilst
