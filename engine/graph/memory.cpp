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
      plan_.nodes, [](const PlannedNode& planned) { return planned.node->sorts(); }));
  const std::size_t total = options_.memory_limit ? *options_.memory_limit / 4 : kUsualSortBytes;
  return {total / sorts, options_.spill_folder};
}

void Graph::fail_for_memory() const {
  const auto queued_at = [&](std::size_t vertex) {
    std::size_t bytes = 0;
    for (Port port = 0; port < plan_.nodes[vertex].inputs.size(); ++port)
      bytes += vertices_[vertex].op->queued_bytes(port);
    return bytes;
  };
  const auto held_by = [&](std::size_t vertex) {
    return vertices_[vertex].op->state_bytes() + queued_at(vertex);
  };
  std::size_t largest = 0;
  for (std::size_t i = 1; i < vertices_.size(); ++i) {
    if (held_by(i) > held_by(largest)) largest = i;
  }
  const PlannedNode& planned = plan_.nodes[largest];
  const std::string name = fmt::format("{} {}", planned.node->kind(), planned.node->detail());
  const bool waits_for_another =
      planned.inputs.size() > 1 && std::ranges::count(plan_.inputs, true, &InputUse::used) > 1;
  std::string_view cause = likely_cause(planned, properties_of(plan_.nodes, planned.inputs));
  if (queued_at(largest) > held_by(largest) / 2) {
    cause = waits_for_another ? kWaitsForAnotherInput : kWaitsForItsOwnInput;
  }
  throw RunError(fmt::format(
      "the query has outgrown its memory limit of {}, and {} is in the operator `{}`: {}",
      size_text(*options_.memory_limit), size_text(held_by(largest)), printable(trim(name)),
      cause));
}

}  // namespace whilst
