// How a graph keeps to its memory limit.

#include <fmt/core.h>

#include <algorithm>

#include "engine/graph/graph.hpp"
#include "engine/plan/output_node.hpp"
#include "engine/text/wording.hpp"

namespace whilst {
namespace {

/// With no limit, all the sorts together keep this much in memory.
constexpr std::size_t kUsualSortBytes = std::size_t{1} << 30U;

constexpr std::string_view kWaitsForAnotherInput =
    "events wait there for another input, whose CTI is far behind; `delay` or `idle` would move "
    "that";
constexpr std::string_view kWaitsForItsOwnInput =
    "events wait there until time has passed them, so the input has no `delay` or a long one, or "
    "they are joined with a long window or a total of themselves";

std::string_view likely_cause(const PlannedNode& planned, std::span<const Properties> inputs) {
  const PlanNode& node = *planned.node;
  if (node.as<InputNode>() != nullptr)
    return "it holds each edge until the other comes, so end edges may be missing or out of order";
  if (!node.memory_advice().empty()) return node.memory_advice();
  if (node.sorts()) return "it holds all the events with one start at once, as a table's rows are";
  if (node.as<OutputNode>() != nullptr) return "it holds each result until that has ended";
  if (node.waits_for_the_end())
    return "ORDER BY holds every row; the option `sorted` sorts on disk";
  if (std::ranges::any_of(inputs, &Properties::has_endless_events))
    return "it holds events while they are live, and some last forever; `lasting` gives them an "
           "end";
  if (node.inputs().size() > 1)
    return "it holds events while they are live, so many are long or have no end; `lasting` can "
           "shorten them";
  return "it holds something for each key and each live event, so there are many keys, or events "
         "or windows are long";
}

}  // namespace

SortSpace Graph::sort_space() const {
  const auto sorts = static_cast<std::size_t>(std::ranges::count_if(
      plan_->nodes, [](const PlannedNode& planned) { return planned.node->sorts(); }));
  const std::size_t total = options_.memory_limit ? *options_.memory_limit / 4 : kUsualSortBytes;
  return {total / std::max<std::size_t>(sorts, 1), options_.spill_folder};
}

std::size_t Graph::queued_at(std::size_t vertex) const {
  std::size_t bytes = 0;
  for (Port port = 0; port < plan_->nodes[vertex].inputs.size(); ++port)
    bytes += vertices_[vertex]->op->queued_bytes(port);
  return bytes;
}

std::size_t Graph::held_by(std::size_t vertex) const {
  return vertices_[vertex]->op->state_bytes() + queued_at(vertex);
}

/// Where outputs are suspended, the one that has grown most of late is to blame, even beside a
/// larger one that is steady.
std::size_t Graph::hungriest() const {
  return std::ranges::max(all_rows(vertices_.size()), {}, [&](std::size_t vertex) {
    const std::size_t held = held_by(vertex);
    return std::pair(held - std::min(held, vertices_[vertex]->held_with_room), held);
  });
}

/// False if it is past the limit.
bool Graph::check_memory() {
  const std::size_t bytes = state_bytes();
  peak_state_bytes_ = std::max(peak_state_bytes_, bytes);
  if (options_.is_reloadable) trim_live_events(bytes);
  if (!options_.memory_limit) return true;
  if (options_.suspends_outputs && bytes <= *options_.memory_limit / 4 * 3) {
    for (std::size_t i = 0; i < vertices_.size(); ++i) vertices_[i]->held_with_room = held_by(i);
  }
  return bytes <= *options_.memory_limit;
}

std::string Graph::explain_hunger(std::size_t vertex) const {
  const PlannedNode& planned = plan_->nodes[vertex];
  const std::string name = fmt::format("{} {}", planned.node->kind(), planned.node->detail());
  const bool waits_for_another =
      planned.inputs.size() > 1 && std::ranges::count(plan_->inputs, true, &InputUse::used) > 1;
  std::string_view cause = likely_cause(planned, properties_of(plan_->nodes, planned.inputs));
  if (queued_at(vertex) > held_by(vertex) / 2) {
    cause = waits_for_another ? kWaitsForAnotherInput : kWaitsForItsOwnInput;
  }
  return fmt::format(
      "the query has outgrown its memory limit of {}, and {} is in the operator `{}`: {}",
      size_text(*options_.memory_limit), size_text(held_by(vertex)), printable(trim(name)), cause);
}

void Graph::free_memory() {
  const std::size_t vertex = hungriest();
  const std::string reason = explain_hunger(vertex);
  if (!options_.suspends_outputs || vertices_[vertex]->is_dropped) throw RunError(reason);
  for (Sink& sink : sinks_) {
    if (sink.is_fed_by(vertex) && sink.suspended.empty()) sink.suspended = reason;
  }
  drop_unread_vertices();
}

void Graph::drop_unread_vertices() {
  for (std::size_t i = vertices_.size(); i-- > 0;) {
    const auto is_fed = [&](const Sink& sink) { return sink.is_fed_by(i); };
    const auto reads = [&](const Sink& sink) { return is_fed(sink) && sink.suspended.empty(); };
    // A view feeds no output, and stays.
    if (!vertices_[i]->is_dropped && std::ranges::any_of(sinks_, is_fed) &&
        std::ranges::none_of(sinks_, reads))
      drop(i);
  }
}

/// Its readers have been dropped. An input goes on counting, and an output stays to be asked.
void Graph::drop(std::size_t position) {
  Vertex& vertex = *vertices_[position];
  const PlannedNode& planned = plan_->nodes[position];
  vertex.is_dropped = true;
  if (vertex.live) vertex.live->shrink(kForever);
  if (auto* ingress = dynamic_cast<Ingress*>(vertex.op.get())) {
    ingress->discard_events();
    return;
  }
  for (Port port = 0; port < planned.inputs.size(); ++port)
    vertices_[planned.inputs[port]]->out.disconnect(vertex.entry(port));
  vertex.gates.clear();
  while (vertex.op->has_results_under_way()) vertex.op->collect(vertex.out);
  workers_.remove_jobs_of(*vertex.op);
  const auto sink = std::ranges::find(sinks_, position, &Sink::vertex);
  if (sink == sinks_.end()) {
    vertex.op = std::make_unique<Operator>();
    return;
  }
  vertex.op = planned.node->make_operator({options_.batch_size, plan_->time_kind});
  sink->egress = dynamic_cast<Egress*>(vertex.op.get());
}

}  // namespace whilst
