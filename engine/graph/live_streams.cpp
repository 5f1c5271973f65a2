// What a graph's streams hold now: for the readers that a reload adds, and for those who ask.

#include <algorithm>

#include "engine/data/order.hpp"
#include "engine/graph/graph.hpp"
#include "engine/plan/reorder.hpp"

namespace whilst {
namespace {

/// With no limit, the live events may take this much, or twice the operators' state.
constexpr std::size_t kLeastRoomForLiveEvents = std::size_t{64} << 20U;

Batch whole_among(const Batch& events) {
  if (events.ids.empty()) return events;
  return events.gather(
      rows_where(events.size(), [&](RowIndex row) { return events.ids[row] == kWhole; }));
}

/// The node whose operator does that node's work, and has its inputs.
const PlannedNode& worker_of(const PlannedQuery& plan, std::size_t position) {
  const PlannedNode& planned = plan.nodes[position];
  return planned.node->branch() ? plan.nodes[planned.inputs[0]] : planned;
}

/// Where the wanted columns are among the others. Nothing unless all are there.
std::optional<std::vector<std::size_t>> find_columns(const Identity& wanted,
                                                     const Identity& among) {
  if (wanted.events != among.events) return std::nullopt;
  std::vector<std::size_t> positions;
  for (const std::uint64_t column : wanted.columns) {
    const auto found = std::ranges::find(among.columns, column);
    if (found == among.columns.end()) return std::nullopt;
    positions.push_back(static_cast<std::size_t>(found - among.columns.begin()));
  }
  return positions;
}

}  // namespace

void announce(const LiveStream& stream, std::size_t batch_size, Operator& reader, Port port,
              Output& out) {
  const Batch& events = stream.events;
  for (std::size_t first = 0; first < events.size(); first += batch_size)
    reader.on_batch(port, events.slice(first, std::min(batch_size, events.size() - first)), out);
  if (!stream.closes.empty()) reader.on_closes(port, stream.closes, out);
  if (stream.cti != kAlways) reader.on_cti(port, stream.cti, out);
}

/// A stream that is ahead of this keeps its events for a reader that would join it with another.
Time Graph::horizon() const {
  Time least = kForever;
  for (const GraphInput& input : inputs_) {
    const InputSpec& spec = input.live()->spec();
    if (input.is_used() && !spec.is_table() && !spec.lacks_ctis())
      least = std::min(least, input.live()->cti());
  }
  return least;
}

void Graph::trim_live_events(std::size_t state_bytes) {
  const Time least = std::min(horizon(), earliest_owed_);
  std::size_t total = 0;
  std::pair<LiveEvents*, Time> largest;
  const auto trim = [&](LiveEvents& live, Time cti, bool lacks_ctis) {
    live.forget_before(lacks_ctis ? kForever : std::min(cti, least));
    total += live.state_bytes();
    if (largest.first == nullptr || live.state_bytes() > largest.first->state_bytes())
      largest = {&live, cti};
  };
  for (const GraphInput& input : inputs_) {
    input.live()->live().shed_brief_events(input.live()->cti());
    trim(input.live()->live(), input.live()->cti(), input.live()->spec().lacks_ctis());
  }
  for (const auto& vertex : vertices_) {
    if (vertex->live) trim(*vertex->live, vertex->out.cti(), vertex->lacks_ctis);
  }
  const std::size_t room = options_.memory_limit
                               ? *options_.memory_limit / 2
                               : std::max(kLeastRoomForLiveEvents, 2 * state_bytes);
  // Open events cannot be let go of, so it does not try again before they have grown.
  if (total <= std::max(room, live_bytes_after_shrinking_ + room / 8)) {
    live_bytes_after_shrinking_ = std::min(live_bytes_after_shrinking_, total);
    return;
  }
  total -= largest.first->state_bytes();
  largest.first->shrink(largest.second);
  live_bytes_after_shrinking_ = total + largest.first->state_bytes();
}

Time Graph::complete_from(std::size_t position) const {
  const Vertex& own = *vertices_[position];
  const PlannedNode& planned = plan_->nodes[position];
  if (own.input != SIZE_MAX)
    return std::max(own.live->complete_from(), inputs_[own.input].live()->live().complete_from());
  return own.live && !is_reorder(*planned.node) ? own.live->complete_from()
                                                : complete_from(planned.inputs[0]);
}

/// What a new operator for the node makes of those streams.
LiveStream Graph::run_alone(const PlannedQuery& plan, std::size_t position,
                            std::span<const LiveStream> inputs) const {
  const PlannedNode& planned = worker_of(plan, position);
  const std::unique_ptr<Operator> op =
      planned.node->make_operator({.batch_size = options_.batch_size,
                                   .time_kind = plan.time_kind,
                                   .inputs = properties_of(plan.nodes, planned.inputs),
                                   .report_faults = [](const Batch&, const Faults&) {},
                                   .sort_space = sort_space_});
  Output out(options_.batch_size);
  LiveEvents results;
  const std::optional<std::size_t> branch = plan.nodes[position].node->branch();
  (branch ? out.branch(*branch) : out).connect(results, 0, out);
  for (Port port = 0; port < inputs.size(); ++port)
    announce(inputs[port], options_.batch_size, *op, port, out);
  while (op->has_work()) op->work(out);
  return {results.events(), {}, out.cti()};
}

LiveStream Graph::live_stream(std::size_t position) const {
  const Vertex& own = *vertices_[position];
  const PlannedNode& planned = plan_->nodes[position];
  LiveStream stream{own.live ? own.live->events() : Batch(),
                    own.live ? own.live->closes() : Closes(), own.out.cti()};
  if (const auto* reading = planned.node->as<InputNode>()) {
    const Batch all = inputs_[own.input].live()->events_for(*reading);
    stream.events = concatenate(stream.events, whole_among(all));
    if (planned.gives.order == Order::by_start) stream.events = sort_by_start(stream.events);
  } else if (!own.live || is_reorder(*planned.node)) {
    LiveStream input = live_stream(planned.inputs[0]);
    input.cti = stream.cti;
    const Closes closes = std::exchange(input.closes, {});
    if (!own.live) stream.closes = closes;
    stream.events = run_alone(*plan_, position, {&input, 1}).events;
  }
  return stream;
}

/// Any vertex that gives the same events will do, whatever its generation and its other columns.
std::optional<std::size_t> Graph::find_stream(const PlannedQuery& view, std::size_t node) const {
  for (std::size_t i = 0; i < vertices_.size(); ++i) {
    const PlannedNode& planned = plan_->nodes[i];
    if (!vertices_[i]->is_dropped && planned.gives.branches.empty() &&
        find_columns(view.identities[node], plan_->identities[i]))
      return i;
  }
  return std::nullopt;
}

const LiveInput* Graph::live_input_for(const PlanNode& node) const {
  const auto* reading = node.as<InputNode>();
  return reading == nullptr ? nullptr : inputs_[number_of(*reading)].live();
}

bool Graph::can_peek(const PlannedQuery& view) const {
  std::vector<WarmUp> warm_ups;
  std::vector<Time> ctis;
  for (std::size_t i = 0; i < view.nodes.size(); ++i) {
    const PlannedNode& planned = view.nodes[i];
    Time cti = kForever;
    for (const std::size_t input : planned.inputs) cti = std::min(cti, ctis[input]);
    if (const auto own = find_stream(view, i)) {
      warm_ups.push_back({complete_from(*own)});
      cti = vertices_[*own]->out.cti();
    } else if (const LiveInput* input = live_input_for(*planned.node)) {
      // A file that no output uses is not read.
      const bool is_unread = !input->spec().is_live && input->cti() == kAlways;
      warm_ups.push_back({is_unread ? kForever : input->live().complete_from()});
      cti = input->cti();
    } else {
      warm_ups.push_back(warm_up_of(view.nodes, i, warm_ups));
    }
    ctis.push_back(cti);
  }
  const WarmUp& last = warm_ups.back();
  return last.history_from == kAlways && last.until() != kForever &&
         (last.until() < ctis.back() || ctis.back() == kAlways);
}

LiveStream Graph::peek(const PlannedQuery& view, std::size_t node,
                       std::map<std::size_t, LiveStream>& known) const {
  if (known.contains(node)) return known.at(node);
  const PlanNode& own = *view.nodes[node].node;
  LiveStream stream;
  if (const auto found = find_stream(view, node)) {
    stream = live_stream(*found);
    const auto columns = find_columns(view.identities[node], plan_->identities[*found]);
    if (!stream.events.empty()) stream.events.columns = pick(stream.events.columns, *columns);
  } else if (const LiveInput* input = live_input_for(own)) {
    stream = {input->events_for(*own.as<InputNode>()), {}, input->cti()};
  } else {
    std::vector<LiveStream> inputs;
    for (const std::size_t each : worker_of(view, node).inputs)
      inputs.push_back(peek(view, each, known));
    stream = run_alone(view, node, inputs);
  }
  if (view.nodes[node].gives.order == Order::by_start) stream.events = sort_by_start(stream.events);
  return known[node] = stream;
}

LiveStream Graph::peek(const PlannedQuery& view) const {
  std::map<std::size_t, LiveStream> known;
  LiveStream stream = peek(view, view.nodes.back().inputs[0], known);
  if (stream.cti == kForever) stream.cti = horizon();
  const Batch& all = stream.events;
  stream.events = all.gather(rows_where(all.size(), [&](RowIndex row) {
    return stream.cti == kAlways ? all.ends[row] == kForever
                                 : all.starts[row] < stream.cti && all.ends[row] >= stream.cti;
  }));
  return stream;
}

}  // namespace whilst
