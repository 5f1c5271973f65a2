// How a graph's vertices are made and connected.

#include <fmt/core.h>

#include <whilst/runtime.hpp>

#include "engine/exec/trace.hpp"
#include "engine/graph/graph.hpp"
#include "engine/graph/partitioned.hpp"
#include "engine/graph/sliced.hpp"
#include "engine/plan/output_node.hpp"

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
std::vector<bool> eager_streams(std::span<const PlannedNode> nodes, bool are_all) {
  std::vector<bool> is_eager(nodes.size(), are_all);
  for (std::size_t i = nodes.size(); i-- > 0;) {
    if (!nodes[i].node->needs_eager_inputs(is_eager[i])) continue;
    for (const std::size_t input : nodes[i].inputs) is_eager[input] = true;
  }
  return is_eager;
}

}  // namespace

Graph::Graph(const PlannedQuery& plan, Options options)
    : plan_(&plan),
      options_(std::move(options)),
      inputs_(plan.inputs.size() + 1),
      workers_(options_.threads - 1) {
  if (options_.batch_size == 0 || options_.batch_size > RuntimeOptions::kMaxBatchSize) {
    throw QueryError(
        fmt::format("the batch size must be from 1 to {}", RuntimeOptions::kMaxBatchSize));
  }
  if (options_.threads == 0 || options_.threads > RuntimeOptions::kMaxThreads)
    throw QueryError(
        fmt::format("there must be from 1 to {} threads", RuntimeOptions::kMaxThreads));
  build(Vertices(plan.nodes.size()));
  std::vector<WarmUp> warm_ups;
  if (options_.fills_from) warm_ups = warm_ups_of_fill(plan.nodes, *options_.fills_from);
  for (std::size_t i = 0; i < plan.nodes.size(); ++i) {
    if (options_.fills_from) begin_to_warm_up(i, warm_ups);
    if (!options_.fills_from || plan.nodes[i].node->as<OutputNode>() == nullptr) connect(i);
  }
}

void Graph::build(Vertices vertices) {
  const std::vector<PlannedNode>& nodes = plan_->nodes;
  for (const auto& vertex : vertices) {
    if (vertex) vertex->out.disconnect_all();
  }
  vertices_ = std::move(vertices);
  sinks_.clear();
  sort_space_ = sort_space();
  // A trace shows the events that are still open when a run stops, and a reload may add a reader of
  // any kind to any stream.
  const bool shows_all = options_.trace != nullptr || options_.is_reloadable;
  fragments_ = options_.threads > 1
                   ? find_fragments(nodes, !shows_all && options_.profile == nullptr)
                   : Fragments{{}, std::vector<std::optional<Stage>>(nodes.size())};
  const std::vector<bool> keeps_order = orders_relied_on(nodes);
  const std::vector<bool> is_eager = eager_streams(nodes, shows_all);
  if (options_.is_reloadable) declare_live_inputs();
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    const bool may_be_relied_on = options_.is_reloadable && nodes[i].gives.order == Order::by_start;
    place(i, keeps_order[giver_of(i)] || may_be_relied_on, is_eager[i]);
  }
}

void Graph::declare_live_inputs() {
  for (std::size_t i = 0; i < inputs_.size(); ++i) {
    const bool is_observed = i == plan_->inputs.size();
    NodePtr node = is_observed
                       ? make_observed_input()
                       : std::make_shared<InputNode>(plan_->specs[i], std::vector<std::size_t>());
    // An input that no output uses has not been made live.
    if (NodePtr live = node->when_live(plan_->time_kind)) node = std::move(live);
    const InputSpec& spec = node->as<InputNode>()->spec();
    ColumnSet key = is_observed ? ColumnSet() : plan_->inputs[i].reads;
    if (!is_observed && !plan_->inputs[i].used) key.flip();
    if (LiveInput* live = inputs_[i].live()) {
      live->redeclare(spec, members(key));
    } else {
      inputs_[i].set_live(
          std::make_unique<LiveInput>(spec, members(key), plan_->time_kind, options_.batch_size));
    }
  }
}

std::size_t Graph::giver_of(std::size_t position) const {
  const std::optional<Stage>& stage = fragments_.stages[position];
  return stage ? stage->last : position;
}

void Graph::place(std::size_t position, bool keeps_order, bool is_eager) {
  const PlannedNode& planned = plan_->nodes[position];
  const bool is_kept = vertices_[position] != nullptr;
  if (!is_kept)
    vertices_[position] = std::make_unique<Vertex>(planned, Output(options_.batch_size, is_eager));
  Vertex& vertex = *vertices_[position];
  const auto* reading = planned.node->as<InputNode>();
  vertex.graph = this;
  vertex.input = reading != nullptr ? number_of(*reading) : SIZE_MAX;
  vertex.depth = 0;
  vertex.skips_bad_rows = reading != nullptr && reading->spec().on_error() == OnError::skip;
  vertex.lacks_ctis = reading != nullptr && reading->spec().lacks_ctis();
  for (const std::size_t each : planned.inputs) {
    const Vertex& input = *vertices_[each];
    vertex.depth = std::max(vertex.depth, input.depth + (planned.node->waits_for_ctis() ? 1 : 0));
    vertex.skips_bad_rows |= input.skips_bad_rows;
    vertex.lacks_ctis |= input.lacks_ctis;
  }
  const auto report = [&vertex](const Batch& batch, const Faults& faults) {
    vertex.graph->report_faults(vertex, batch, faults);
  };
  const OperatorContext context{options_.batch_size,
                                plan_->time_kind,
                                properties_of(plan_->nodes, planned.inputs),
                                vertex.lacks_ctis,
                                reject_handler_for(vertex),
                                report,
                                sort_space_,
                                Partition(),
                                is_eager,
                                options_.is_reloadable};
  if (!is_kept) {
    make_operator(position, context, keeps_order);
    if (options_.is_reloadable) vertex.prepare_for_reloads();
  } else if (reading != nullptr) {
    dynamic_cast<Ingress&>(*vertex.op).redeclare(reading->shared_spec(), reading->columns());
  } else if (const auto* output = planned.node->as<OutputNode>()) {
    dynamic_cast<Egress&>(*vertex.op).subscribe(output->options(), output->subscriber(), context);
  }
  note_source_or_sink(position);
  if (vertex.live) vertex.out.connect(*vertex.live, 0, vertex.out);
  if (options_.trace != nullptr)
    options_.trace->attach(*planned.node, vertex.out, dynamic_cast<Ingress*>(vertex.op.get()));
  if (options_.profile != nullptr)
    vertex.op = options_.profile->metered(position, planned.inputs.size(), std::move(vertex.op));
}

void Graph::connect(std::size_t position) {
  const PlannedNode& planned = plan_->nodes[position];
  Vertex& vertex = *vertices_[position];
  const std::optional<std::size_t> branch = planned.node->branch();
  for (Port port = 0; port < planned.inputs.size(); ++port) {
    Output& input = vertices_[planned.inputs[port]]->out;
    (branch ? input.branch(*branch) : input).connect(vertex.entry(port), port, vertex.out);
  }
}

void Graph::make_operator(std::size_t position, const OperatorContext& context, bool keeps_order) {
  Vertex& vertex = *vertices_[position];
  const PlanNode& node = *vertex.made_for.node;
  const std::optional<Stage>& stage = fragments_.stages[position];
  if (!stage) {
    vertex.op = node.make_operator(context);
  } else if (stage->number > 0) {
    vertex.op = node.row_work() == RowWork::none
                    ? make_stage(*vertices_[stage->head]->op, stage->number)
                    : std::make_unique<Operator>();
  } else {
    vertex.fragment = {&vertex.made_for, fragments_.plans[position].tails};
    const Sharing sharing{options_.threads, keeps_order, fragments_.count > 2 * options_.threads};
    vertex.op = node.row_work() == RowWork::heavy
                    ? make_sliced(vertex.fragment, context, options_.threads, workers_)
                    : make_partitioned(vertex.fragment, context, sharing, workers_);
  }
}

std::size_t Graph::number_of(const InputNode& input) const {
  const std::string& name = input.spec().name;
  return name == kObservedInput ? plan_->inputs.size() : plan_->input_index(name);
}

std::function<void(const Reject&)> Graph::reject_handler_for(const Vertex& vertex) const {
  const bool has_others =
      vertex.input < plan_->inputs.size() && plan_->inputs[vertex.input].readings > 1;
  if (!has_others && !options_.is_reloadable) return options_.on_reject;
  return [&vertex](const Reject& reject) {
    Graph& graph = *vertex.graph;
    const bool is_news = vertex.input == SIZE_MAX || graph.inputs_[vertex.input].is_news(reject);
    if (is_news && graph.options_.on_reject) graph.options_.on_reject(reject);
  };
}

void Graph::note_source_or_sink(std::size_t position) {
  const PlanNode& own = *plan_->nodes[position].node;
  Vertex& vertex = *vertices_[position];
  if (vertex.input != SIZE_MAX) {
    inputs_[vertex.input].add({dynamic_cast<Ingress*>(vertex.op.get()), &vertex.out, position});
  } else if (auto* egress = dynamic_cast<Egress*>(vertex.op.get())) {
    const auto is_this = [&](const PlanNode& node) { return &node == &own; };
    sinks_.push_back({egress, position, members(feeding(plan_->nodes, is_this))});
  }
}

}  // namespace whilst
