#include "engine/graph/graph.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <whilst/runtime.hpp>

#include "engine/exec/trace.hpp"
#include "engine/graph/partitioned.hpp"
#include "engine/graph/sliced.hpp"
#include "engine/text/times.hpp"
#include "engine/text/wording.hpp"

namespace whilst {
namespace {

/// For each node, whether some other relies on its giving events in order of start.
std::vector<bool> orders_relied_on(std::span<const PlannedNode> nodes) {
  std::vector<bool> relied_on(nodes.size());
  for (std::size_t i = nodes.size(); i-- > 0;) {
    const PlanNode& node = *nodes[i].node;
    for (Port port = 0; port < nodes[i].inputs.size(); ++port) {
      if (node.needs(port).order == Order::by_start || (relied_on[i] && !node.sorts()))
        relied_on[nodes[i].inputs[port]] = true;
    }
  }
  return relied_on;
}

/// For each node, whether its stream has to be eager.
std::vector<bool> eager_streams(std::span<const PlannedNode> nodes, bool is_traced) {
  // A trace shows the events that are still open when a run stops.
  std::vector<bool> is_eager(nodes.size(), is_traced);
  for (std::size_t i = nodes.size(); i-- > 0;) {
    if (!nodes[i].node->needs_eager_inputs(is_eager[i])) continue;
    for (const std::size_t input : nodes[i].inputs) is_eager[input] = true;
  }
  return is_eager;
}

void check_version(const SavedState& state, const PlanNode& node) {
  std::uint64_t version = 1;
  if (state.has("version")) state.get("version", version);
  if (version <= node.state_version()) return;
  throw RunError(fmt::format("the checkpoint's state of {} has a later format; use a newer Whilst",
                             quote(node.kind())));
}

}  // namespace

Graph::Graph(const PlannedQuery& plan, Options options)
    : plan_(plan),
      options_(std::move(options)),
      sort_space_(sort_space()),
      inputs_(plan.inputs.size() + 1),
      workers_(options_.threads - 1) {
  if (options_.batch_size == 0 || options_.batch_size > RuntimeOptions::kMaxBatchSize) {
    throw QueryError(
        fmt::format("the batch size must be from 1 to {}", RuntimeOptions::kMaxBatchSize));
  }
  if (options_.threads == 0 || options_.threads > RuntimeOptions::kMaxThreads)
    throw QueryError(
        fmt::format("there must be from 1 to {} threads", RuntimeOptions::kMaxThreads));
  fragments_.stages.resize(plan.nodes.size());
  if (options_.threads > 1)
    fragments_ =
        find_fragments(plan.nodes, options_.trace == nullptr && options_.profile == nullptr);
  const std::vector<bool> keeps_order = orders_relied_on(plan.nodes);
  const std::vector<bool> is_eager = eager_streams(plan.nodes, options_.trace != nullptr);
  for (std::size_t i = 0; i < plan.nodes.size(); ++i)
    add_vertex(plan.nodes[i], keeps_order[giver_of(i)], is_eager[i]);
}

std::size_t Graph::giver_of(std::size_t position) const {
  const std::optional<Stage>& stage = fragments_.stages[position];
  return stage ? stage->last : position;
}

void Graph::add_vertex(const PlannedNode& planned, bool keeps_order, bool is_eager) {
  const std::size_t position = vertices_.size();
  Vertex& vertex = vertices_.emplace_back(Vertex{nullptr, Output(options_.batch_size, is_eager)});
  for (const std::size_t each : planned.inputs) {
    const Vertex& input = vertices_[each];
    vertex.depth = std::max(vertex.depth, input.depth + (planned.node->waits_for_ctis() ? 1 : 0));
    vertex.skips_bad_rows |= input.skips_bad_rows;
    vertex.lacks_ctis |= input.lacks_ctis;
  }
  const OperatorContext context{options_.batch_size,
                                plan_.time_kind,
                                properties_of(plan_.nodes, planned.inputs),
                                vertex.lacks_ctis,
                                reject_handler_for(*planned.node),
                                std::bind_front(&Graph::report_faults, this, std::cref(vertex)),
                                sort_space_,
                                Partition(),
                                is_eager};
  vertex.op = make_operator(position, context, keeps_order);
  note_source_or_sink(position);
  if (options_.trace != nullptr)
    options_.trace->attach(*planned.node, vertex.out, dynamic_cast<Ingress*>(vertex.op.get()));
  if (options_.profile != nullptr)
    vertex.op = options_.profile->metered(position, planned.inputs.size(), std::move(vertex.op));

  const std::optional<std::size_t> branch = planned.node->branch();
  for (Port port = 0; port < planned.inputs.size(); ++port) {
    Output& input = vertices_[planned.inputs[port]].out;
    (branch ? input.branch(*branch) : input).connect(*vertex.op, port, vertex.out);
  }
}

std::unique_ptr<Operator> Graph::make_operator(std::size_t position, const OperatorContext& context,
                                               bool keeps_order) {
  const PlanNode& node = *plan_.nodes[position].node;
  const std::optional<Stage>& stage = fragments_.stages[position];
  if (!stage) return node.make_operator(context);
  if (stage->number > 0) {
    return node.row_work() == RowWork::none ? make_stage(*vertices_[stage->head].op, stage->number)
                                            : std::make_unique<Operator>();
  }
  const FragmentPlan& fragment = fragments_.plans[position];
  if (node.row_work() == RowWork::heavy)
    return make_sliced(fragment, context, options_.threads, workers_);
  return make_partitioned(fragment, context,
                          {options_.threads, keeps_order, fragments_.count > 2 * options_.threads},
                          workers_);
}

std::size_t Graph::number_of(const InputNode& input) const {
  const std::string& name = input.spec().name;
  return name == kObservedInput ? plan_.inputs.size() : plan_.input_index(name);
}

std::function<void(const Reject&)> Graph::reject_handler_for(const PlanNode& node) {
  const auto* input = node.as<InputNode>();
  const std::size_t number = input == nullptr ? SIZE_MAX : number_of(*input);
  if (number >= plan_.inputs.size() || plan_.inputs[number].readings == 1)
    return options_.on_reject;
  return [this, number](const Reject& reject) {
    if (inputs_[number].is_news(reject) && options_.on_reject) options_.on_reject(reject);
  };
}

void Graph::note_source_or_sink(std::size_t position) {
  const PlanNode& own = *plan_.nodes[position].node;
  Vertex& vertex = vertices_[position];
  if (const auto* input = own.as<InputNode>()) {
    const InputSpec& spec = input->spec();
    vertex.skips_bad_rows = spec.on_error() == OnError::skip;
    vertex.lacks_ctis = spec.lacks_ctis();
    inputs_[number_of(*input)].add(
        {dynamic_cast<Ingress*>(vertex.op.get()), &vertex.out, position});
  } else if (auto* egress = dynamic_cast<Egress*>(vertex.op.get())) {
    const auto is_this = [&](const PlanNode& node) { return &node == &own; };
    sinks_.push_back({egress, position, members(feeding(plan_.nodes, is_this))});
  }
}

void Graph::mark_backed_up() {
  for (Vertex& vertex : vertices_) vertex.is_backed_up = vertex.out.queued_bytes() > most_queued();
  for (std::size_t i = vertices_.size(); i-- > 0;) {
    for (const std::size_t input : plan_.nodes[i].inputs)
      vertices_[input].is_backed_up |= vertices_[i].is_backed_up;
  }
}

/// The deepest goes first, so that results drain before more pile up behind them. Of equals the one
/// furthest behind goes first, since the others' results would wait for it. One whose results are
/// piling up already goes last.
void Graph::draw_up_agenda() {
  const auto urgency = [this](std::size_t i) {
    return std::pair(vertices_[i].is_backed_up, SIZE_MAX - vertices_[i].depth);
  };
  mark_backed_up();
  std::vector<bool> awaited;
  for (std::size_t i = 0; i < vertices_.size(); ++i) {
    const Vertex& vertex = vertices_[i];
    if (!vertex.op->has_work()) continue;
    if (vertex.is_backed_up && vertex.op->can_hold_back()) {
      if (awaited.empty()) awaited = awaited_by_backed_up();
      if (!awaited[i]) continue;
    }
    if (!agenda_.empty() && urgency(i) < urgency(agenda_[0])) agenda_.clear();
    if (agenda_.empty() || urgency(i) == urgency(agenda_[0])) agenda_.push_back(i);
  }
  // Looking at every vertex for each piece of work would cost the square of their number.
  constexpr std::size_t kShare = 16;
  const auto chosen = static_cast<std::ptrdiff_t>((agenda_.size() + kShare - 1) / kShare);
  std::ranges::partial_sort(agenda_, agenda_.begin() + chosen, {},
                            [this](std::size_t i) { return std::pair(vertices_[i].out.cti(), i); });
  agenda_.erase(agenda_.begin() + chosen, agenda_.end());
  std::ranges::reverse(agenda_);
}

bool Graph::work() {
  if (agenda_.empty()) {
    if (!check_memory()) {
      free_memory();
      return true;
    }
    draw_up_agenda();
    if (agenda_.empty()) return release_edges();
  }
  Vertex& next = vertices_[agenda_.back()];
  agenda_.pop_back();
  if (next.op->has_work()) next.op->work(next.out);
  return true;
}

/// False if no output had any.
bool Graph::release_edges() {
  bool has_released = false;
  for (const Sink& sink : sinks_) {
    const bool is_due = sink.egress->has_edges_to_release() &&
                        std::ranges::none_of(sink.feeders, [this](std::size_t i) {
                          return vertices_[i].op->has_results_under_way();
                        });
    if (is_due) sink.egress->release_edges();
    has_released |= is_due;
  }
  return has_released;
}

/// A piece from each, since every call is followed by a look at all the vertices.
bool Graph::collect() {
  bool has_collected = false;
  for (Vertex& vertex : vertices_) {
    if (!vertex.op->has_results_under_way()) continue;
    vertex.op->collect(vertex.out);
    has_collected = true;
  }
  return has_collected;
}

bool Graph::has_work() const {
  if (std::ranges::any_of(sinks_, &Egress::has_edges_to_release, &Sink::egress)) return true;
  return std::ranges::any_of(vertices_, [](const Vertex& vertex) {
    return vertex.op->has_work() || vertex.op->has_results_under_way();
  });
}

std::vector<SavedState> Graph::save(SavedState& own) const {
  own.put("bad rows", bad_rows_);
  for (std::size_t i = 0; i < plan_.inputs.size(); ++i) inputs_[i].save(plan_.inputs[i].name, own);
  std::vector<SavedState> nodes(vertices_.size());
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    vertices_[i].out.save(nodes[i]);
    vertices_[i].op->save(nodes[i]);
    if (const std::uint64_t version = plan_.nodes[i].node->state_version(); version > 1)
      nodes[i].put("version", version);
  }
  for (const Sink& sink : sinks_) {
    if (!sink.suspended.empty()) nodes[sink.vertex].put("suspended", sink.suspended);
  }
  return nodes;
}

void Graph::restore(std::span<const SavedState> nodes, const SavedState& own) {
  for (std::size_t i = 0; i < nodes.size(); ++i) check_version(nodes[i], *plan_.nodes[i].node);
  own.get("bad rows", bad_rows_);
  for (Sink& sink : sinks_) {
    if (nodes[sink.vertex].has("suspended")) nodes[sink.vertex].get("suspended", sink.suspended);
  }
  drop_unread_vertices();
  for (std::size_t i = 0; i < plan_.inputs.size(); ++i)
    inputs_[i].restore(plan_.inputs[i].name, own);
  for (std::size_t i = 0; i < nodes.size(); ++i) vertices_[i].op->restore(nodes[i]);
  // What is announced here starts before the saved CTIs, so those come last.
  for (Vertex& vertex : vertices_) vertex.op->resume(vertex.out);
  for (std::size_t i = 0; i < nodes.size(); ++i) vertices_[i].out.restore(nodes[giver_of(i)]);
  release_edges();
}

void Graph::report_faults(const Vertex& vertex, const Batch& batch, const Faults& faults) {
  Ingress* admitting = nullptr;
  for (const GraphInput& input : inputs_) {
    for (const GraphInput::Reading& reading : input.readings())
      admitting = reading.ingress->is_admitting() ? reading.ingress : admitting;
  }
  for (const Fault& fault : faults) {
    if (admitting != nullptr && !batch.records.empty()) {
      admitting->reject_bad(batch.records[fault.row], fault.reason);
      continue;
    }
    const Time start = batch.starts[fault.row];
    Reject reject{.reason = fault.reason};
    if (start != kAlways) {
      reject.reason +=
          fmt::format(", in a row that starts at {}", describe_time(start, plan_.time_kind));
    }
    ++bad_rows_;
    if (!vertex.skips_bad_rows) throw RejectError(reject);
    if (options_.on_reject) options_.on_reject(reject);
  }
}

std::size_t Graph::state_bytes() const {
  std::size_t total = 0;
  for (const Vertex& vertex : vertices_) total += vertex.bytes();
  return total;
}

void Graph::update(Stats& stats) const {
  stats.bad_rows = bad_rows_;
  std::vector<std::size_t> bytes;
  for (const Vertex& vertex : vertices_) bytes.push_back(vertex.bytes());
  stats.state_bytes = std::reduce(bytes.begin(), bytes.end());
  stats.peak_state_bytes = std::max({stats.peak_state_bytes, peak_state_bytes_, stats.state_bytes});
  stats.backlog = 0;
  for (const Vertex& vertex : vertices_) stats.backlog += vertex.op->backlog();
  stats.inputs.clear();
  for (const GraphInput& input : std::span(inputs_).first(plan_.inputs.size())) {
    if (input.is_used()) stats.inputs.push_back(input.stats());
  }
  stats.outputs.resize(sinks_.size());
  for (std::size_t i = 0; i < sinks_.size(); ++i) update(sinks_[i], bytes, stats.outputs[i]);
}

}  // namespace whilst
