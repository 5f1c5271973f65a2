// How a graph goes on with another plan.

#include "engine/data/order.hpp"
#include "engine/graph/graft.hpp"
#include "engine/plan/output_node.hpp"

namespace whilst {
namespace {

/// kForever stands for a gap that never closes, which is not worth waiting for.
Time finite_or_always(Time time) { return time == kForever ? kAlways : time; }

bool is_prompt(const NodePtr& output) {
  return std::ranges::none_of(in_order(output->inputs()), &PlanNode::waits_for_ctis);
}

bool has_new_code(const PlanNode& old, const PlanNode& node) {
  return (node.runs_user_code() || !node.is_repeatable()) && node.signature() != old.signature();
}

}  // namespace

/// An output that is to read another stream.
struct Graph::Switch {
  std::size_t vertex;
  /// Where the old stream had got. kAlways if there was none.
  Time old_cti = kAlways;
  Batch old_events{};
  /// The output that had its name was waiting to give the results from then on.
  Time owed_from = kForever;
  Time inputs_reached = kAlways;
  /// Both streams answer each event as it comes, so the old one has dealt with every point so far.
  bool leaves_points = false;
};

std::vector<OutputChange> Graph::preview(const PlannedQuery& plan, const Reload& reload) const {
  return Graft(*this, plan, reload).outputs();
}

std::vector<std::optional<std::size_t>> Graph::reload(const PlannedQuery& plan,
                                                      const Reload& reload) {
  const Graft graft(*this, plan, reload);
  graft.check();
  const std::vector<std::optional<SavedState>> copies = copy_states(plan, reload, graft);
  const std::vector<Switch> switches = leave_outputs(plan, reload, graft);
  std::vector<std::optional<std::size_t>> old_inputs;
  std::vector<InputStats> counts;
  for (std::size_t i = 0; i < plan.inputs.size(); ++i) {
    const std::optional<std::size_t> old = old_inputs.emplace_back(graft.old_input(i));
    counts.push_back(old && inputs_[*old].is_used() ? inputs_[*old].stats() : InputStats());
  }
  Vertices vertices = take_vertices(plan, reload, graft, copies);
  std::vector<GraphInput> inputs(plan.inputs.size() + 1);
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (const auto old = graft.old_input(i)) inputs[i].set_live(inputs_[*old].take_live());
  }
  plan_ = &plan;
  inputs_ = std::move(inputs);
  build(std::move(vertices));
  wire_up(graft, copies);
  feed_new_vertices(graft);
  for (std::size_t i = 0; i < counts.size(); ++i) inputs_[i].set_counts(counts[i]);
  switch_over(switches, reload.now);
  return old_inputs;
}

/// All but the outputs that are to read another stream.
void Graph::wire_up(const Graft& graft, std::span<const std::optional<SavedState>> copies) {
  for (std::size_t i = 0; i < vertices_.size(); ++i) {
    Vertex& vertex = *vertices_[i];
    if (const std::optional<SavedState>& copy = copies[i]) {
      vertex.restore(*copy);
      vertex.out.restore(*copy);
    }
    if (graft.is_new(i)) begin_to_warm_up(i, graft.warm_ups());
    if (!graft.is_new(i) || plan_->nodes[i].node->as<OutputNode>() == nullptr) connect(i);
  }
}

/// For the nodes that go on with an old one's state, and cannot have its operator.
std::vector<std::optional<SavedState>> Graph::copy_states(const PlannedQuery& plan,
                                                          const Reload& reload,
                                                          const Graft& graft) const {
  std::vector<std::optional<SavedState>> copies(plan.nodes.size());
  std::vector<bool> is_taken(vertices_.size());
  for (std::size_t i = 0; i < copies.size(); ++i) {
    const std::optional<std::size_t> old = graft.kept(i);
    if (!old) continue;
    const Vertex& vertex = *vertices_[*old];
    const bool is_recoded =
        !reload.has_same_code && has_new_code(*vertex.made_for.node, *plan.nodes[i].node);
    try {
      if (is_taken[*old] || is_recoded) copies[i] = vertex.save();
    } catch (const RunError& error) {
      throw QueryError(error.what());
    }
    if (!copies[i]) is_taken[*old] = true;
  }
  return copies;
}

/// Where an output's results are cut. Without a CTI to say, the clock does.
Time Graph::cut_time(std::size_t stream, Time now) const {
  const Vertex& vertex = *vertices_[stream];
  const bool has_cti = !vertex.lacks_ctis && vertex.out.cti() != kForever;
  if (has_cti) return vertex.out.cti();
  return plan_->nodes[stream].node->time_kind() == TimeKind::calendar ? now : kAlways;
}

/// Where the output's CTI has got. kForever if it waits for none.
Time Graph::owed_from(std::size_t output) const {
  const PlannedNode& planned = plan_->nodes[output];
  const Vertex& stream = *vertices_[planned.inputs[0]];
  return is_prompt(planned.node) || stream.lacks_ctis ? kForever : stream.out.cti();
}

/// Ends the outputs that nothing goes on with.
std::vector<Graph::Switch> Graph::leave_outputs(const PlannedQuery& plan, const Reload& reload,
                                                const Graft& graft) {
  std::vector<Switch> switches;
  std::set<std::size_t> going_on;
  for (std::size_t i = 0; i < plan.nodes.size(); ++i) {
    if (plan.nodes[i].node->as<OutputNode>() == nullptr) continue;
    const std::optional<std::size_t> old = graft.old_output(i);
    if (old) going_on.insert(*old);
    if (graft.kept(i)) continue;
    Switch& next =
        switches.emplace_back(Switch{.vertex = i, .inputs_reached = graft.inputs_reached(i)});
    if (const auto before = graft.namesake(i)) next.owed_from = owed_from(*before);
    if (!old) continue;
    const std::size_t stream = plan_->nodes[*old].inputs[0];
    next.old_cti = finite_or_always(vertices_[stream]->out.cti());
    next.leaves_points = is_prompt(plan_->nodes[*old].node) && is_prompt(plan.nodes[i].node);
    if (dynamic_cast<Egress&>(*vertices_[*old]->op).gives_for_good())
      next.old_events = live_stream(stream).events;
  }
  for (const Sink& sink : sinks_) {
    const PlannedNode& planned = plan_->nodes[sink.vertex];
    if (!going_on.contains(sink.vertex) && planned.node->time_kind() != TimeKind::timeless)
      sink.egress->finish(cut_time(planned.inputs[0], reload.now));
  }
  return switches;
}

/// By the new plan's nodes. Null where one is to be made.
Graph::Vertices Graph::take_vertices(const PlannedQuery& plan, const Reload& reload,
                                     const Graft& graft,
                                     std::span<const std::optional<SavedState>> copies) {
  std::vector<std::unique_ptr<Vertex>*> owners(plan.nodes.size());
  for (std::size_t i = 0; i < owners.size(); ++i) {
    const bool is_output = plan.nodes[i].node->as<OutputNode>() != nullptr;
    const std::optional<std::size_t> old = is_output ? graft.old_output(i) : graft.kept(i);
    if (old && !copies[i]) owners[i] = &vertices_[*old];
    if (const auto filled = graft.filled(i)) owners[i] = &reload.filled->vertices_[*filled];
  }
  Vertices taken(owners.size());
  for (std::size_t i = 0; i < owners.size(); ++i) {
    if (owners[i] != nullptr) taken[i] = std::move(*owners[i]);
  }
  for (const auto& vertex : vertices_) {
    if (vertex) workers_.remove_jobs_of(*vertex->op);
  }
  return taken;
}

void Graph::begin_to_warm_up(std::size_t position, std::span<const WarmUp> warm_ups) {
  Vertex& vertex = *vertices_[position];
  vertex.warm_up = warm_ups[position];
  for (Port port = 0; port < vertex.gates.size(); ++port) {
    const std::size_t input = plan_->nodes[position].inputs[port];
    if (!vertices_[input]->lacks_ctis)
      vertex.gates[port].gate() = Gate(finite_or_always(warm_ups[input].errs_until));
  }
}

/// Gives each new vertex what is live in the streams that were there before it.
void Graph::feed_new_vertices(const Graft& graft) {
  for (std::size_t i = 0; i < vertices_.size(); ++i) {
    Vertex& vertex = *vertices_[i];
    const PlannedNode& planned = plan_->nodes[i];
    if (graft.filled(i) && vertex.input != SIZE_MAX) resume_filled_reading(i);
    if (!graft.is_new(i) || planned.node->as<OutputNode>() != nullptr) continue;
    if (vertex.input != SIZE_MAX) start_reading(i);
    for (Port port = 0; port < planned.inputs.size(); ++port) {
      if (graft.is_new(planned.inputs[port])) continue;
      announce(live_stream(planned.inputs[port]), options_.batch_size, vertex.entry(port), port,
               vertex.out);
    }
  }
}

/// The recording may have had nothing of its input.
void Graph::resume_filled_reading(std::size_t position) {
  Vertex& vertex = *vertices_[position];
  auto& ingress = dynamic_cast<Ingress&>(*vertex.op);
  if (ingress.stats().events == 0 && vertex.out.cti() == kAlways) {
    start_reading(position);
  } else {
    ingress.follow(inputs_[vertex.input].live()->ingress());
  }
}

void Graph::start_reading(std::size_t position) {
  Vertex& vertex = *vertices_[position];
  const PlannedNode& planned = plan_->nodes[position];
  const LiveInput& all = *inputs_[vertex.input].live();
  const Batch events = all.events_for(*planned.node->as<InputNode>());
  SavedState state;
  all.ingress().save(state);
  vertex.op->restore(state);
  dynamic_cast<Ingress&>(*vertex.op).rekey(events);
  vertex.out.send(planned.gives.order == Order::by_start ? sort_by_start(events) : events);
  vertex.out.advance(all.cti());
}

/// The instant from which the output gives the results of its new stream.
Time Graph::switch_time(const Switch& output) const {
  const std::size_t stream = plan_->nodes[output.vertex].inputs[0];
  const Time cti = vertices_[stream]->out.cti();
  Time reached = cti == kAlways ? output.inputs_reached : cti;
  // A stream that is shifted ahead of its inputs has results that no one has been given yet.
  if (output.inputs_reached != kAlways) reached = std::min(reached, output.inputs_reached);
  // It makes up for what the old one owes, as far back as it is sure to be right.
  const WarmUp& warm_up = vertices_[output.vertex]->warm_up;
  const Time right_from = std::max({warm_up.until(), warm_up.history_from, complete_from(stream)});
  reached = std::min(reached, std::max(output.owed_from, right_from));
  return std::max(output.old_cti, finite_or_always(reached));
}

void Graph::switch_over(std::span<const Switch> outputs, Time now) {
  for (const Switch& output : outputs) earliest_owed_ = std::min(earliest_owed_, output.owed_from);
  while (work() || collect()) {
  }
  earliest_owed_ = kForever;
  for (const Switch& output : outputs) switch_over(output, now);
}

void Graph::switch_over(const Switch& output, Time now) {
  Vertex& vertex = *vertices_[output.vertex];
  if (vertex.is_dropped) return;
  const std::size_t input = plan_->nodes[output.vertex].inputs[0];
  LiveStream stream = live_stream(input);
  if (output.leaves_points) stream.events = without_points(stream.events);
  auto& egress = dynamic_cast<Egress&>(*vertex.op);
  Splice::Times times;
  if (vertex.lacks_ctis) {
    vertex.warm_up = {};
  } else if (plan_->nodes[input].node->time_kind() != TimeKind::timeless) {
    times = {switch_time(output), finite_or_always(vertex.warm_up.lacks_until),
             finite_or_always(vertex.warm_up.errs_until)};
  }
  egress.splice(times, output.old_events, output.leaves_points);
  connect(output.vertex);
  announce(stream, options_.batch_size, egress, 0, vertex.out);
  if (vertex.lacks_ctis) egress.end_splice(cut_time(input, now));
  egress.release_edges();
}

}  // namespace whilst
