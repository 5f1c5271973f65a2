#include "engine/graph/graph.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "engine/text/times.hpp"

namespace whilst {

namespace {

std::string name_of_input(const PlannedQuery& plan, std::size_t input) {
  return input < plan.inputs.size() ? plan.inputs[input].name : std::string(kObservedInput);
}

}  // namespace

void Graph::mark_backed_up() {
  for (const auto& vertex : vertices_)
    vertex->is_backed_up = vertex->out.queued_bytes() > most_queued();
  for (std::size_t i = vertices_.size(); i-- > 0;) {
    for (const std::size_t input : plan_->nodes[i].inputs)
      vertices_[input]->is_backed_up |= vertices_[i]->is_backed_up;
  }
}

/// The deepest goes first, so that results drain before more pile up behind them. Of equals the one
/// furthest behind goes first, since the others' results would wait for it. One whose results are
/// piling up already goes last.
void Graph::draw_up_agenda() {
  const auto urgency = [this](std::size_t i) {
    return std::pair(vertices_[i]->is_backed_up, SIZE_MAX - vertices_[i]->depth);
  };
  mark_backed_up();
  std::vector<bool> awaited;
  for (std::size_t i = 0; i < vertices_.size(); ++i) {
    const Vertex& vertex = *vertices_[i];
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
  std::ranges::partial_sort(agenda_, agenda_.begin() + chosen, {}, [this](std::size_t i) {
    return std::pair(vertices_[i]->out.cti(), i);
  });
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
  Vertex& next = *vertices_[agenda_.back()];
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
                          return vertices_[i]->op->has_results_under_way();
                        });
    if (is_due) sink.egress->release_edges();
    has_released |= is_due;
  }
  return has_released;
}

/// A piece from each, since every call is followed by a look at all the vertices.
bool Graph::collect() {
  bool has_collected = false;
  for (const auto& vertex : vertices_) {
    if (!vertex->op->has_results_under_way()) continue;
    vertex->op->collect(vertex->out);
    has_collected = true;
  }
  return has_collected;
}

bool Graph::has_work() const {
  if (std::ranges::any_of(sinks_, &Egress::has_edges_to_release, &Sink::egress)) return true;
  return std::ranges::any_of(vertices_, [](const auto& vertex) {
    return vertex->op->has_work() || vertex->op->has_results_under_way();
  });
}

std::vector<SavedState> Graph::save(SavedState& own) const {
  own.put("bad rows", bad_rows_);
  for (std::size_t i = 0; i < inputs_.size(); ++i) inputs_[i].save(name_of_input(*plan_, i), own);
  std::vector<SavedState> nodes;
  for (const auto& vertex : vertices_) nodes.push_back(vertex->save());
  for (const Sink& sink : sinks_) {
    if (!sink.suspended.empty()) nodes[sink.vertex].put("suspended", sink.suspended);
  }
  return nodes;
}

void Graph::restore(std::span<const SavedState> nodes, SavedState own) {
  own.get("bad rows", bad_rows_);
  for (Sink& sink : sinks_) {
    if (nodes[sink.vertex].has("suspended")) nodes[sink.vertex].get("suspended", sink.suspended);
  }
  drop_unread_vertices();
  for (std::size_t i = 0; i < nodes.size(); ++i) vertices_[i]->restore(nodes[i]);
  for (std::size_t i = 0; i < inputs_.size(); ++i)
    inputs_[i].restore(name_of_input(*plan_, i), own);
  // What is announced here starts before the saved CTIs, so those come last.
  for (const auto& vertex : vertices_) vertex->op->resume(vertex->out);
  for (std::size_t i = 0; i < nodes.size(); ++i) vertices_[i]->out.restore(nodes[giver_of(i)]);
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
          fmt::format(", in a row that starts at {}", describe_time(start, plan_->time_kind));
    }
    ++bad_rows_;
    if (!vertex.skips_bad_rows) throw RejectError(reject);
    if (options_.on_reject) options_.on_reject(reject);
  }
}

std::size_t Graph::state_bytes() const {
  std::size_t total = 0;
  for (const auto& vertex : vertices_) total += vertex->bytes();
  return total;
}

std::uint64_t Graph::activity() const {
  std::uint64_t total = 0;
  for (const auto& vertex : vertices_)
    total += vertex->out.events_sent() + vertex->out.closes_sent();
  for (const Sink& sink : sinks_) total += sink.egress->deliveries();
  return total;
}

void Graph::update(Stats& stats) const {
  stats.bad_rows = bad_rows_;
  std::vector<std::size_t> bytes;
  for (const auto& vertex : vertices_) bytes.push_back(vertex->bytes());
  stats.state_bytes = std::reduce(bytes.begin(), bytes.end());
  stats.peak_state_bytes = std::max({stats.peak_state_bytes, peak_state_bytes_, stats.state_bytes});
  stats.backlog = 0;
  for (const auto& vertex : vertices_) stats.backlog += vertex->op->backlog();
  stats.inputs.clear();
  for (const GraphInput& input : std::span(inputs_).first(plan_->inputs.size())) {
    if (input.is_used()) stats.inputs.push_back(input.stats());
  }
  stats.outputs.resize(sinks_.size());
  for (std::size_t i = 0; i < sinks_.size(); ++i) update(sinks_[i], bytes, stats.outputs[i]);
}

}  // namespace whilst
