#include "engine/graph/graph.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "engine/plan/output_node.hpp"
#include "engine/text/times.hpp"

namespace whilst {

Graph::Graph(const PlannedQuery& plan, std::size_t batch_size,
             std::function<void(const Reject&)> on_reject)
    : plan_(plan),
      batch_size_(batch_size),
      on_reject_(std::move(on_reject)),
      sources_(plan.inputs.size()) {
  for (const PlannedNode& planned : plan.nodes) add_vertex(planned);
}

void Graph::add_vertex(const PlannedNode& planned) {
  Vertex& vertex = vertices_.emplace_back(Vertex{nullptr, Output(batch_size_)});
  OperatorContext context{.batch_size = batch_size_, .time_kind = plan_.time_kind};
  context.inputs = properties_of(plan_.nodes, planned.inputs);
  context.on_reject = on_reject_;
  context.report_faults = [this, &vertex](const Batch& batch, const Faults& faults) {
    report_faults(vertex, batch, faults);
  };
  vertex.op = planned.node->make_operator(context);

  for (Port port = 0; port < planned.inputs.size(); ++port) {
    Vertex& input = vertices_[planned.inputs[port]];
    input.out.connect(*vertex.op, port, vertex.out);
    vertex.depth = std::max(vertex.depth, input.depth + (planned.node->waits_for_ctis() ? 1 : 0));
    vertex.skips_bad_rows |= input.skips_bad_rows;
  }
  if (const auto* input = planned.node->as<InputNode>()) {
    vertex.skips_bad_rows = input->spec().options.on_error == OnError::skip;
    sources_[plan_.input_index(input->spec().name)] = {dynamic_cast<Ingress*>(vertex.op.get()),
                                                       &vertex.out};
  }
}

void Graph::push(std::size_t input, const EventBatch& events) {
  const Source source = sources_[input];
  if (source.ingress == nullptr) return;
  admitting_ = source.ingress;
  source.ingress->push(events, *source.out);
  admitting_ = nullptr;
}

void Graph::push_cti(std::size_t input, Time cti) {
  const Source source = sources_[input];
  if (source.ingress != nullptr) source.ingress->push_cti(cti, *source.out);
}

void Graph::push_bad(std::size_t input, Origin origin, std::string reason) {
  const Source source = sources_[input];
  if (source.ingress != nullptr) source.ingress->reject_bad(std::move(origin), std::move(reason));
}

void Graph::mark_backed_up() {
  constexpr std::size_t kBytesPerRow = 256;
  for (Vertex& vertex : vertices_)
    vertex.is_backed_up = vertex.out.queued_bytes() > kBytesPerRow * batch_size_;
  for (std::size_t i = vertices_.size(); i-- > 0;) {
    for (const std::size_t input : plan_.nodes[i].inputs)
      vertices_[input].is_backed_up |= vertices_[i].is_backed_up;
  }
}

bool Graph::work() {
  // The deepest goes first, so that results drain before more pile up behind them. Of equals the
  // one furthest behind goes first, since the others' results would wait for it. One whose results
  // are piling up already goes last.
  const auto rank = [](const Vertex& vertex) {
    return std::tuple(vertex.is_backed_up, SIZE_MAX - vertex.depth, vertex.out.cti());
  };
  mark_backed_up();
  Vertex* next = nullptr;
  for (Vertex& vertex : vertices_) {
    if (vertex.op->has_work() && (next == nullptr || rank(vertex) < rank(*next))) next = &vertex;
  }
  peak_state_bytes_ = std::max(peak_state_bytes_, state_bytes());
  if (next != nullptr) next->op->work(next->out);
  return next != nullptr;
}

bool Graph::has_work() const {
  return std::ranges::any_of(vertices_, [](const Vertex& vertex) { return vertex.op->has_work(); });
}

void Graph::report_faults(const Vertex& vertex, const Batch& batch, const Faults& faults) {
  for (const Fault& fault : faults) {
    if (admitting_ != nullptr && !batch.records.empty()) {
      admitting_->reject_bad(batch.records[fault.row], fault.reason);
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
    if (on_reject_) on_reject_(reject);
  }
}

Time Graph::input_cti(std::size_t input) const {
  return sources_[input].out == nullptr ? kForever : sources_[input].out->cti();
}

std::size_t Graph::state_bytes() const {
  std::size_t total = 0;
  for (const Vertex& vertex : vertices_) {
    total += vertex.op->state_bytes() + vertex.out.queued_bytes();
  }
  return total;
}

std::size_t Graph::backlog() const {
  std::size_t total = 0;
  for (const Vertex& vertex : vertices_) total += vertex.op->backlog();
  return total;
}

Stats Graph::stats() const {
  Stats stats{.bad_rows = bad_rows_, .state_bytes = state_bytes()};
  stats.peak_state_bytes = std::max(peak_state_bytes_, stats.state_bytes);
  for (const Source& source : sources_) {
    if (source.ingress != nullptr) stats.inputs.push_back(source.ingress->stats());
  }
  for (const PlannedNode& planned : plan_.nodes) {
    if (const auto* output = planned.node->as<OutputNode>()) {
      const Output& stream = vertices_[planned.inputs.front()].out;
      stats.outputs.push_back({output->name(), stream.events_sent(), stream.cti()});
    }
  }
  return stats;
}

}  // namespace whilst
